"""A job whose objects the real API server can't store fails, and is not retried as an outage."""

import random

import pytest

from tests.support.artifacts import write_files
from tests.support.servers import reaches, server
from tests.support.specs import MAIN

pytestmark = pytest.mark.asyncio(loop_scope="session")


def sidecar_of(size):
    container = {"name": "sidecar", "image": "a", "args": ["x" * size]}
    return {"podTemplate": {"spec": {"containers": [{"name": "spark"}, container]}}}


async def reason_of(plane, folder, config, job, **options):
    config["defaults"] = {"image": "spark", **config.get("defaults", {})}
    async with server(folder / "data", config, kubeconfig=str(plane.kubeconfig)) as client:
        submitted = await client.submit(job, **options)
        return (await reaches(client, submitted.id, "failed")).reason


@pytest.mark.parametrize(
    ("backend", "role", "size", "subject"),
    [
        ("direct", "driver", 1_700_000, "the driver"),
        ("direct", "executor", 1_100_000, "the job's ConfigMap"),
        ("operator", "executor", 2_500_000, "the SparkApplication"),
        ("operator", "driver", 3_500_000, "the SparkApplication"),
    ],
)
async def test_large_pod_settings(plane, namespace, tmp_path, backend, role, size, subject):
    config = {"backend": backend, "namespace": namespace, "defaults": {role: sidecar_of(size)}}
    reason = await reason_of(plane, tmp_path, config, {"main": MAIN})
    assert reason.code == "object_too_large"
    assert reason.message.startswith(f"Kubernetes refused {subject}: ")
    assert "Move large values" in reason.remedy


async def test_a_bundle_that_leaves_the_secret_no_room(plane, namespace, tmp_path):
    files = {"job.py": "", "noise": random.Random(0).randbytes(990 * 1024)}
    job = {"main": "job.py", "deps": {"pip": [f"{'a' * 200}{n}" for n in range(300)]}}
    config = {"backend": "direct", "namespace": namespace}
    reason = await reason_of(plane, tmp_path, config, job, base=write_files(tmp_path / "a", files))
    assert reason.code == "object_too_large"
    assert reason.message.startswith("Kubernetes refused the job's Secret: ")
