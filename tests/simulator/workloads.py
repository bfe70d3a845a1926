"""Short ways to write jobs, and to replay them."""

import os

from hypothesis import HealthCheck, settings

from simulator import Cluster, Gang, NodePool
from simulator.admission import Live, Waiting
from simulator.replay import Blueprint, RetryRules, Settings, Submission, replay
from tests.simulator.objects import node, pod

RETRIES = RetryRules({"disruption": 5, "no_room": 3, "no_spot": 1}, 3, 300)

thorough = settings(
    max_examples=int(os.environ.get("BERTH_PROPERTY_CASES", "60")),
    derandomize="BERTH_PROPERTY_CASES" not in os.environ,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)


def nodes(*cpus, others=()):
    sized = [node(f"n{index}", cpu, "256Gi") for index, cpu in enumerate(cpus)]
    return Cluster.from_objects([*sized, *others])


def pool(max_nodes, cpu=4, name="pool", **labels):
    size = {"cpu": str(cpu), "memory": "256Gi"}
    labels = {"pool": name, **labels}
    return NodePool.parse(
        {"name": name, "maxNodes": max_nodes, "allocatable": size, "labels": labels}
    )


def blueprint(executors=1, cpu=1, *, needed=None, driver=1, driver_spec=None, **executor_spec):
    gang = Gang(
        pod(cpu=driver, **driver_spec or {}),
        pod(cpu=cpu, **executor_spec),
        executors,
        executors if needed is None else needed,
    )
    return Blueprint(gang, repr(gang))


def waiting(number, pods=None, *, queue="default", priority=0, since=0):
    pods, name = pods or blueprint(), f"job-{number}"
    return Waiting(name, queue, priority, number, since, pods.gang_of(name), pods.shape)


def live(name, pods=None, *, queue="default", endless=False):
    pods = pods or blueprint()
    return Live(name, queue, pods.gang_of(name), pods.shape, endless)


def submission(pods=None, *, name="job", at=0, duration=100, **fields):
    return Submission(name, at, duration, pods or blueprint(), **fields)


def run(cluster, submissions, losses=(), on_progress=None, **options):
    return replay(cluster, submissions, losses, Settings(retries=RETRIES, **options), on_progress)
