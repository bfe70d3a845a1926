import orjson
import pytest

from orchestrator import InvalidInput, read_jobs
from orchestrator.spec.schedules.slots import job_for_slot
from tests.support.schedules import at, scheduled, scheduled_manifest
from tests.support.specs import env_of, job_of, pod_of

SLOT = at("2026-03-29T03:00+02:00")  # The clocks have just gone forward.


def read(**job):
    return read_jobs(orjson.dumps(scheduled(job=job, timeZone="Europe/Paris")))


@pytest.mark.parametrize(
    ("text", "filled"),
    [
        ("{slot}", "2026-03-29T01:00:00Z"),
        ("--day={slot:%Y-%m-%d}/{slot:%-H}", "--day=2026-03-29/3"),
        ("{slot-1d:%F %T}", "2026-03-28 03:00:00"),
        ("{slot-24h:%F %T}", "2026-03-28 02:00:00"),
        ("{slot+1w-30m}", "2026-04-05T00:30:00Z"),
        ("{slot:%s}", "1774746000"),
        ('{"day": "{slot:%j}", "slot": {}}', '{"day": "088", "slot": {}}'),
        ("{{slot:%Y}}", "{slot:%Y}"),
        ("{day} ${slot} {0} {{ own }} 100%", "{day} ${slot} {0} {{ own }} 100%"),
    ],
)
def test_arguments_and_variables_are_filled_in(text, filled):
    (template,) = read(args=[text], env={"A": text}, executor={"env": {"B": text}}).jobs
    job = job_for_slot(template, SLOT)
    assert (job.args, job.executor.env, job.schedule) == ((filled,), {"B": filled}, None)
    assert job.env == {"A": filled, "BERTH_SLOT": "2026-03-29T01:00:00Z"}


def test_both_pods_of_a_manifest_are_told_the_slot():
    role = {"env": [{"name": "DAY", "value": "{slot:%d}"}]}
    manifest = scheduled_manifest(template={"driver": role, "executor": role})
    job = job_for_slot(read_jobs(orjson.dumps(manifest)).jobs[0], SLOT)
    for name in ("driver", "executor"):
        env = env_of(pod_of(name, **job.to_json()))
        assert (env["DAY"], env["BERTH_SLOT"]) == ("29", "2026-03-29T01:00:00Z")


@pytest.mark.parametrize(
    ("job", "said"),
    [
        *(
            ({"args": ["-v", text]}, f"args[1]: {text} is not a placeholder")
            for text in ("{slot-1x}", "{Slot}", "{solt}", "{slot:%Y", "{{ slot }}", "{slot - 1d}")
        ),
        ({"env": {"A": "{slot:%Q}"}}, "env.A: %Q is not a part of a time"),
        ({"args": ["{slot:yyyy}"]}, "has no part of a time"),
        ({"args": ["{slot-9999999w}"]}, "at most 3,660 days"),
        ({"sparkConf": {"spark.a": "{slot}"}}, "only in `args` and `env`"),
        ({"env": {"BERTH_SLOT": "now"}}, "Berth sets this"),
        ({"replace": True}, "`overlap: replace`"),
    ],
)
def test_a_wrong_placeholder_is_refused(job, said):
    with pytest.raises(InvalidInput) as refusal:
        read(**job)
    assert said in str(refusal.value.faults[0])


def test_a_template_of_airflow_s_draws_a_warning():
    assert [it.problem for it in read(args=["{{ ds }}"]).warnings] == ["Nothing fills in {{ ds }}."]


def test_a_job_with_no_schedule_keeps_its_braces():
    assert job_of(args=["{slot-1x}"]).args == ("{slot-1x}",)
