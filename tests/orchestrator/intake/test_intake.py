import json

import pytest
import yaml

from orchestrator import BerthError, Forbidden
from orchestrator.access.identity import ANYONE, Grant
from orchestrator.backends.local import LocalBackend
from orchestrator.clusters.placement import PlacementChecker
from orchestrator.clusters.view import ClusterView
from orchestrator.intake import Intake
from orchestrator.store import Store
from tests.support.servers import config_of
from tests.support.specs import MAIN

SETTINGS = [
    {"main": MAIN},
    {"main": MAIN, "executor": {"memory": "4Gi"}},
    {"main": MAIN, "executor": {"memroy": "4Gi"}},
    {"main": MAIN, "sparkConf": {"spark.app.name": "etl", "not.sparks": "warns"}},
    {"main": MAIN, "apiVersion": "v1"},
    {"main": MAIN, "env": {"HALF": "\ud800"}},
    {"main": "loose.py"},
    {"main": "a.py", "bundle": "0" * 64},
    {},
]
OWN = [
    {},
    {"name": "one", "args": ["--day", 1]},
    {"name": None, "args": "alone"},
    {"name": "two\nlines"},
    {"args": {"not": "a list"}},
    {"args": ["x"] * 6000},
]


@pytest.fixture
async def new_intake(tmp_path):
    config = config_of(allow=["local"], queues={"etl": {}})
    async with Store.open(f"sqlite:///{tmp_path}/berth.db") as store:
        backend = LocalBackend(tmp_path, store.bundles, None)
        yield lambda: Intake(config, store, backend, PlacementChecker(config, ClusterView()))


async def outcome(taker, data, caller=ANYONE):
    try:
        job = (await taker.submit(data, caller, key=None)).job
    except BerthError as error:
        return error.to_json()
    (spec,) = (await taker.store.specs([job])).values()
    return json.loads(spec), job.name, job.queue, job.warnings


@pytest.mark.parametrize("write", [json.dumps, yaml.safe_dump])
async def test_a_job_fares_the_same_whatever_came_before_it(new_intake, write):
    seasoned = new_intake()
    for data in [write(settings | own).encode() for own in OWN for settings in SETTINGS]:
        assert await outcome(seasoned, data) == await outcome(new_intake(), data)


async def test_one_callers_job_lets_no_other_caller_in(new_intake):
    taker, etl = new_intake(), Grant(user="etl", role="submitter", queues=("etl",))
    plain, elsewhere = (json.dumps({"main": MAIN} | it).encode() for it in ({}, {"namespace": "b"}))
    assert [(await outcome(taker, plain, each))[2] for each in (ANYONE, etl)] == ["default", "etl"]
    await taker.submit(elsewhere, ANYONE, key=None)
    with pytest.raises(Forbidden):
        await taker.submit(elsewhere, etl, key=None)
