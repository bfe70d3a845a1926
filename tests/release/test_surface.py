"""Today's code offers all that each release did: names, flags, routes, fields and codes."""

import copy
import dataclasses
import shutil

import pydantic
import pytest
import pytest_asyncio
import yaml

import orchestrator.check
from orchestrator import Client, JobStatus, Reason
from tests.release import codes, http_surface, python_surface
from tests.release.compatibility import breaks, cut_to
from tests.support.shared import ROOT


@pytest.fixture(scope="module")
def released(release):
    return yaml.safe_load((release / "surface.yaml").read_text())


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def served(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in codes.variables_in(ROOT):  # The developer's own database, say.
            patch.delenv(name, raising=False)
        return await http_surface.describe(tmp_path_factory.mktemp("server"))


@pytest.mark.parametrize("part", ["python", "commands", "stored fields", "plan digests"])
def test_what_is_imported_is_compatible(released, part):
    assert list(breaks(released[part], python_surface.describe()[part], (part,))) == []


@pytest.mark.parametrize("part", ["routes", "errors and events", "files", "metrics"])
def test_what_is_served_is_compatible(released, served, part):
    assert list(breaks(released[part], served[part], (part,))) == []


@pytest.mark.parametrize("part", ["codes", "environment variables"])
def test_the_source_still_holds_each_string(released, part):
    assert set(released[part]) - codes.strings_in(ROOT) == set()


def python_breaks(released):
    return list(breaks(released["python"], python_surface.python_names()))


async def renamed(self, id): ...
async def needs_more(self, job_id, cluster): ...
async def reordered(self, cluster=None, job_id=None): ...
async def keyword_only(self, *, job_id): ...
def not_awaited(self, job_id): ...
async def takes_more(self, job_id="latest", cluster=None, *, fresh=False): ...


@pytest.mark.parametrize(
    ("method", "complaint"),
    [
        (renamed, "keywords: job_id is gone"),
        (needs_more, "cluster is newly required"),
        (reordered, "positional: was ['job_id'], and is ['cluster', 'job_id']"),
        (keyword_only, "positional: was ['job_id'], and is []"),
        (not_awaited, "call: was await, and is plain"),
    ],
)
def test_a_changed_signature_is_a_break(released, monkeypatch, method, complaint):
    monkeypatch.setattr(Client, "get", method)
    assert any(line.endswith(complaint) for line in python_breaks(released))


def test_additions_are_no_break(released, monkeypatch):
    monkeypatch.setattr(Client, "get", takes_more)
    monkeypatch.setattr(Client, "rerun", needs_more, raising=False)
    assert python_breaks(released) == []


def test_a_name_that_is_no_longer_exported_is_a_break(released, monkeypatch):
    kept = [name for name in orchestrator.check.__all__ if name != "scrub"]
    monkeypatch.setattr(orchestrator.check, "__all__", kept)
    assert python_breaks(released) == ["orchestrator.check.scrub is gone"]


def test_a_renamed_field_is_a_break(released, monkeypatch):
    fields = ["code", "message", "fix"]
    changed = dataclasses.make_dataclass("Reason", fields, namespace={"to_json": Reason.to_json})
    changed.__module__ = Reason.__module__
    monkeypatch.setattr(orchestrator, "Reason", changed)
    assert "orchestrator.Reason > attributes: remedy is gone" in python_breaks(released)


def test_a_newly_required_field_is_a_break(released, monkeypatch):
    changed = pydantic.create_model("JobStatus", __base__=JobStatus, tenant=str)
    monkeypatch.setitem(vars(orchestrator), "JobStatus", changed)
    assert python_breaks(released) == ["orchestrator.JobStatus: tenant is newly required"]


def test_a_lost_route_field_or_label_is_a_break(released, served):
    changed = copy.deepcopy(served)
    del changed["routes"]["GET /v1/nodes"]
    changed["routes"]["GET /v1/jobs"]["required"].append("queue in query")
    changed["files"]["job"][".driver"]["fields"].remove("memory")
    changed["metrics"]["berth_jobs"]["labels"].remove("queue")
    assert list(breaks({part: released[part] for part in changed}, changed)) == [
        "routes > GET /v1/jobs: queue in query is newly required",
        "routes: GET /v1/nodes is gone",
        "files > job > .driver > fields: memory is gone",
        "metrics > berth_jobs > labels: queue is gone",
    ]


def test_a_code_that_is_only_compared_with_is_gone(released, tmp_path):
    for package in ("orchestrator", "simulator"):
        shutil.copytree(ROOT / package, tmp_path / package, ignore=shutil.ignore_patterns("*.pyc"))
    for file in tmp_path.rglob("*.py"):
        file.write_text(file.read_text().replace('"image_pull"', '"cannot_pull"'))
    (tmp_path / "orchestrator/stale.py").write_text('code in ("image_pull", "evicted")')
    assert set(released["codes"]) - codes.strings_in(tmp_path) == {"image_pull"}


def test_an_answer_may_gain_fields_but_not_lose_or_change_them():
    released = {"attempts": [{"number": 1}]}
    assert cut_to(released, {"attempts": [{"number": 1, "cluster": "a"}], "labels": {}}) == released
    for changed in ({}, {"attempts": [{"number": 2}]}, {"attempts": [{"number": 1}] * 2}):
        assert cut_to(released, changed) != released
