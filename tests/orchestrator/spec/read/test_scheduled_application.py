import itertools

import orjson
import pytest
import yaml

from orchestrator import InvalidInput, read_jobs
from orchestrator.spec.read.job import JobReader
from tests.support.schedules import at, scheduled_manifest
from tests.support.specs import manifest_of


def read(**spec):
    return read_jobs(orjson.dumps(scheduled_manifest(**spec))).jobs[0]


def test_its_job_is_the_application_that_the_operator_would_make():
    metadata, template = {"namespace": "data", "labels": {"team": "a"}}, {"arguments": ["1"]}
    job = read(metadata=metadata | {"annotations": {"only": "here"}}, template=template)
    metadata["labels"]["sparkoperator.k8s.io/scheduled-app-name"] = "etl"
    (application,) = read_jobs(orjson.dumps(manifest_of(metadata, **template))).jobs
    assert job.model_copy(update={"schedule": None}) == application
    assert read_jobs(orjson.dumps(job.to_json())).jobs == (job,)


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ({}, {"overlap": "allow"}),
        ({"concurrencyPolicy": "", "successfulRunHistoryLimit": 3}, {"overlap": "allow"}),
        ({"concurrencyPolicy": "Forbid", "suspend": True}, {"overlap": "queue", "paused": True}),
        ({"concurrencyPolicy": "Replace", "timeZone": "Local"}, {"overlap": "replace"}),
        ({"timeZone": "Asia/Tokyo"}, {"overlap": "allow", "timeZone": "Asia/Tokyo"}),
        (
            {"timeZone": "Asia/Tokyo", "schedule": "CRON_TZ=Asia/Seoul @hourly"},
            {"overlap": "allow", "timeZone": "Asia/Seoul"},
        ),
    ],
)
def test_its_fields_keep_their_meaning(spec, expected):
    assert read(**spec).schedule.to_json() == {"cron": "@hourly", "catchUp": "latest", **expected}


@pytest.mark.parametrize(
    ("cron", "days"),  # 1 June 2026 is a Monday.
    [
        ("0 0 */5 * MON", [6, 8, 11, 15, 16]),
        ("0 0 10 * */3", [3, 6, 7, 10, 13]),
        ("0 0 */5 * ?", [6, 11, 16, 21, 26]),
        ("0 0 */1 * MON", [8, 15, 22, 29, 6]),
        ("0 0 3,* * MON", [8, 15, 22, 29, 6]),
        ("0 0 * * 1/2", [3, 5, 8, 10, 12]),
    ],
)
def test_its_days_are_those_of_the_operator_s_parser(cron, days):
    slots = read(schedule=cron).schedule.timetable.after(at("00:00"))
    assert [slot.day for slot in itertools.islice(slots, 5)] == days


@pytest.mark.parametrize(
    ("spec", "field", "written"),
    [
        ({"schedule": "0 0 31 2 *"}, "spec.schedule", "schedule:"),
        ({"schedule": "TZ=Mars @daily"}, "spec.schedule", "schedule:"),
        ({"timeZone": "Mars"}, "spec.timeZone", "timeZone:"),
        ({"concurrencyPolicy": "Forbidd"}, "spec.concurrencyPolicy", "concurrencyPolicy:"),
        ({"template": {"driver": {"memory": "x"}}}, "spec.template.driver.memory", "memory:"),
        ({"template": {"arguments": ["{slot-1x}"]}}, "spec.template.arguments[0]", "slot-1x"),
    ],
)
def test_a_fault_points_at_the_manifest_s_own_field(spec, field, written):
    text = yaml.safe_dump(scheduled_manifest(**spec))
    with pytest.raises(InvalidInput) as refusal:
        read_jobs(text.encode())
    (fault,) = refusal.value.faults
    assert (fault.field, written in text.splitlines()[fault.line - 1]) == (field, True)


@pytest.mark.parametrize("spec", [None, [], {"schedule": "@daily"}, {"template": 1}])
def test_one_with_no_template_is_refused(spec):
    with pytest.raises(InvalidInput, match="spec"):
        read_jobs(orjson.dumps(scheduled_manifest() | {"spec": spec}))


def test_of_a_file_with_both_kinds_each_command_takes_its_own():
    data = yaml.safe_dump_all([manifest_of({"name": "once"}), scheduled_manifest()]).encode()
    jobs, schedules = read_jobs(data), JobReader(data, wants_schedules=True).finish()
    assert ([it.name for it in jobs.jobs], [it.name for it in schedules.jobs]) == (
        ["once"],
        ["etl"],
    )
    assert [it.fix for it in (*jobs.warnings, *schedules.warnings)] == [
        "Use `berth schedule apply`.",
        "Use `berth submit`.",
    ]


@pytest.mark.parametrize("name", ["a" * 64, "Nächtlich"])
def test_a_name_that_no_label_holds_is_still_a_name(name):
    job = read(metadata={"name": name})
    assert (job.name, job.labels) == (name, {})
