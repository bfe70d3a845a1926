"""The speed of a check on a cluster whose nodes all have to come from Karpenter."""

from __future__ import annotations

import multiprocessing
import time
from statistics import median

from benchmarks.load import Json
from benchmarks.results import Row, WrongResult
from orchestrator.check import check_job
from orchestrator.spec import Config, Job
from simulator import Cluster

_POOLS, _EXECUTORS = 20, 500
_ZONES = ("us-east-1a", "us-east-1b", "us-east-1c")
_TEAM = {"team": "team-19"}  # Its pool has the least weight, so Karpenter tries it last.
_CHOSEN = {"nodeSelector": _TEAM, "tolerations": [{"key": "team", "operator": "Exists"}]}
_SPREAD = {
    "maxSkew": 1,
    "topologyKey": "topology.kubernetes.io/zone",
    "whenUnsatisfiable": "DoNotSchedule",
    "labelSelector": {"matchLabels": {"spark-role": "executor"}},
}
# Each has the pods' spec, and the verdict that is right.
_JOBS = {
    "": (_CHOSEN, "scale-up"),
    ", spread over zones": (_CHOSEN | {"topologySpreadConstraints": [_SPREAD]}, "scale-up"),
    ", refused, with its remedy": ({"nodeSelector": _TEAM}, "never"),
}


async def karpenter(short: bool) -> list[Row]:
    rows = []
    # Each check has a new process, so that it loads the table and finds nothing cached.
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as processes:
        for variant, job in _JOBS.items():
            seconds = median(processes.apply(_check, job) for _ in range(1 if short else 5))
            work = f"Checking {_EXECUTORS} executors against {_POOLS} NodePools and all of EC2"
            rows.append(Row(work + variant, "CPU s", seconds, at_most=1))
    return rows


def _check(pod_spec: Json, verdict: str) -> float:
    size = {"instances": _EXECUTORS, "cores": 4, "memory": "16g"}
    job = {"main": "local:///job.py", "image": "spark", "executor": size}
    parsed, objects = Job.model_validate(job | {"podTemplate": {"spec": pod_spec}}), _objects()
    start = time.process_time()
    report = check_job(Config(), parsed, Cluster.from_objects(objects))
    seconds = time.process_time() - start
    if report.verdict != verdict or (report.launches and report.executors_placed != _EXECUTORS):
        raise WrongResult(f"The verdict should be `{verdict}`, for every executor.\n{report}")
    return seconds


def _objects() -> list[Json]:
    node_class = {
        "apiVersion": "karpenter.k8s.aws/v1",
        "kind": "EC2NodeClass",
        "metadata": {"name": "default"},
        "spec": {"amiSelectorTerms": [{"alias": "al2023@latest"}]},
        "status": {"subnets": [{"zone": zone} for zone in _ZONES]},
    }
    return [node_class, *map(_pool, range(_POOLS)), *map(_daemon_set, range(5))]


def _pool(number: int) -> Json:
    team = f"team-{number}"
    generation = {"key": "karpenter.k8s.aws/instance-generation", "operator": "Gt"}
    node = {
        "nodeClassRef": {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"},
        "requirements": [generation | {"values": [str(2 + number % 3)]}],
        "taints": [{"key": "team", "value": team, "effect": "NoSchedule"}],
    }
    template = {"metadata": {"labels": {"team": team}}, "spec": node}
    return {
        "apiVersion": "karpenter.sh/v1",
        "kind": "NodePool",
        "metadata": {"name": team},
        "spec": {"weight": _POOLS - number, "limits": {"cpu": "5000"}, "template": template},
    }


def _daemon_set(number: int) -> Json:
    container = {"name": "agent", "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}}}
    pod = {"containers": [container], "tolerations": [{"operator": "Exists"}]}
    return {
        "apiVersion": "apps/v1",
        "kind": "DaemonSet",
        "metadata": {"name": f"agent-{number}", "namespace": "kube-system"},
        "spec": {"template": {"metadata": {}, "spec": pod}},
    }
