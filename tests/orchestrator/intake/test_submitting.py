import json
from dataclasses import replace

import pytest
import yaml

from orchestrator import BerthError, Forbidden
from orchestrator.access.identity import ANYONE, Grant
from orchestrator.clock import SYSTEM_CLOCK
from orchestrator.clusters.connections import Connections
from orchestrator.intake import RequestContext, submit_job
from orchestrator.platform import Platform
from orchestrator.server_options import ServerOptions
from orchestrator.store import Store
from orchestrator.telemetry.metrics import Metrics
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
async def new_context(tmp_path):
    config = config_of(allow=["local"], queues={"etl": {}})
    async with Store.open(f"sqlite:///{tmp_path}/berth.db") as store:
        connections = Connections(ServerOptions(tmp_path), store.bundles, Metrics(), SYSTEM_CLOCK)

        async def new():
            platform = await Platform.open(config, connections)
            return RequestContext(ANYONE, platform, store, SYSTEM_CLOCK)

        yield new


async def outcome(context, data, caller=ANYONE):
    try:
        job = (await submit_job(replace(context, caller=caller), data)).job
    except BerthError as error:
        return error.to_json()
    (spec,) = (await context.store.get_specs([job])).values()
    return json.loads(spec), job.name, job.queue, job.warnings


@pytest.mark.parametrize("write", [json.dumps, yaml.safe_dump])
async def test_a_job_fares_the_same_whatever_came_before_it(new_context, write):
    seasoned = await new_context()
    for data in [write(settings | own).encode() for own in OWN for settings in SETTINGS]:
        assert await outcome(seasoned, data) == await outcome(await new_context(), data)


async def test_one_callers_job_lets_no_other_caller_in(new_context):
    context, etl = await new_context(), Grant(user="etl", role="submitter", queues=("etl",))
    plain, elsewhere = (json.dumps({"main": MAIN} | it).encode() for it in ({}, {"namespace": "b"}))
    assert [(await outcome(context, plain, each))[2] for each in (ANYONE, etl)] == [
        "default",
        "etl",
    ]
    await submit_job(context, elsewhere)
    with pytest.raises(Forbidden):
        await submit_job(replace(context, caller=etl), elsewhere)
