"""Short ways to write workloads that have schedules, and to replay them."""

import json

import pytest

from orchestrator.errors import InvalidInput
from orchestrator.spec import Config
from orchestrator.workloads import ScheduleSummary, WindowFlags, read_workload, run_workload
from tests.simulator.workloads import nodes

CORES = 4  # Of the cluster. A job takes three.


def job(name="etl", cron="0 2 * * *", **schedule):
    return {
        "name": name,
        "main": "local:///etl.py",
        "image": "spark:4.0.0",
        "executor": {"instances": 1, "cores": 2},
        "schedule": {"cron": cron, **schedule},
    }


def entry(name="etl", cron="0 2 * * *", duration="10m", **schedule):
    return {"duration": duration, "job": job(name, cron, **schedule)}


def read(*jobs, flags=(), source="load.yaml", **fields):
    """Read a workload that starts on 15 January 2027, unless told otherwise."""
    data = json.dumps({"start": "2027-01-15", "jobs": jobs, **fields}, indent=1).encode()
    return read_workload(data, str(source), Config(), nodes(CORES), WindowFlags(*flags))


def faults(*jobs, **fields):
    with pytest.raises(InvalidInput) as caught:
        read(*jobs, **fields)
    return caught.value.faults


def slots(workload):
    return [workload.window.iso(it.at) for it in workload.submissions]


def replayed(*jobs, cores=CORES, **fields):
    workload = read(*jobs, **fields)
    result = run_workload(workload, Config(), nodes(cores), "gang")
    return result, ScheduleSummary(result, workload.window, workload.schedules)
