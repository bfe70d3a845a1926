"""Short ways to make jobs, plans and records."""

import orjson
import pytest
import yaml

from orchestrator import Executors, InvalidInput, State
from orchestrator.plan import Attempt, make_plan, predict_pod
from orchestrator.records import JobRecord, Observation
from orchestrator.scheduler import lifecycle
from orchestrator.spec import Config, read_jobs
from tests.support.clocks import now
from tests.support.servers import config_of

MAIN = "local:///opt/app/main.py"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def job_of(**fields):
    return read_jobs(orjson.dumps({"main": MAIN, "image": "spark:4.0.0", **fields})).jobs[0]


def manifest_of(metadata=None, **spec):
    return {
        "apiVersion": "sparkoperator.k8s.io/v1beta2",
        "kind": "SparkApplication",
        "metadata": {"name": "etl", **(metadata or {})},
        "spec": {"mainApplicationFile": MAIN, "image": "spark:4.0.0", **spec},
    }


def manifest_json(metadata=None, **spec):
    return orjson.dumps(manifest_of(metadata, **spec))


def manifest_plan(config=None, metadata=None, **spec):
    (job,) = read_jobs(manifest_json(metadata, **spec)).jobs
    return make_plan(config_of(**(config or {})), job)


def plan_of(config=None, attempt=None, **fields):
    return make_plan(config_of(**(config or {})), job_of(**fields), attempt or Attempt())


def pod_of(role, config=None, **fields):
    return predict_pod(plan_of(config, **fields), role)


def spark_of(pod):
    return pod["spec"]["containers"][-1]


def env_of(pod):
    return {each["name"]: each.get("value", each.get("valueFrom")) for each in spark_of(pod)["env"]}


def pod_spec(**spec):
    return {"podTemplate": {"spec": spec}}


def requiring(*terms):
    terms = [{"matchExpressions": list(term)} for term in terms]
    return {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}}}


def rule(key, operator, *values):
    return {"key": key, "operator": operator, **({"values": list(values)} if values else {})}


def refusal_of(action, *arguments, **keywords):
    """Return every fault as `field: problem fix`."""
    with pytest.raises(InvalidInput) as refusal:
        action(*arguments, **keywords)
    return "\n".join(map(str, refusal.value.faults))


def record_of(job_id="j1", **fields):
    base = {"number": 0, "name": "etl", "queue": "default", "priority": 0, "state": "queued"}
    return JobRecord(id=job_id, submitted_at=now(), **base | fields)


def begin_attempt(job, plan, config=None, at=None):
    options = {"config_digest": job.config_digest, "api_server": None}
    return lifecycle.begin(job, plan, config or Config(), at or now(), **options)


def node(name, cpu=4, memory="64Gi", labels=None, taints=()):
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": {"kubernetes.io/hostname": name, **(labels or {})}},
        "spec": {"taints": list(taints)},
        "status": {
            "allocatable": {"cpu": str(cpu), "memory": memory, "pods": "110"},
            "conditions": [{"type": "Ready", "status": "True"}],
        },
    }


def write_snapshot(path, *objects):
    path.write_text(yaml.safe_dump({"apiVersion": "v1", "items": list(objects), "kind": "List"}))
    return path


async def launched_job(store, job_id="j1", at=None, plan_fields=None, **fields):
    """Store a job whose attempt has been running since `at`, with all of its executors."""
    await store.enqueue_job(record_of(job_id, **fields), "{}")
    plan = plan_of(attempt=Attempt(job_id), **plan_fields or {})
    seen = Observation(State.RUNNING, executors=Executors(wanted=2, running=plan.instances))
    return await store.update_job(
        job_id, lambda job: lifecycle.observe(begin_attempt(job, plan), seen, Config(), at or now())
    )


async def end_job(store, job, at=None, used=None):
    def end(job):
        job = lifecycle.measure(job, used or {}, at or now())
        job = lifecycle.observe(job, Observation(State.SUCCEEDED), Config(), at or now())
        return lifecycle.mark_removed(lifecycle.settle(job, at or now()), job.attempt.number)

    return await store.update_job(job.id, end)
