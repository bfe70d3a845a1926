"""The routes that code takes besides a small bundle's Secret."""

import hashlib
import random

import pytest

from orchestrator import InvalidInput
from tests.cluster.support import QUICK_JVM, SHARED_CLASSES, real_operator
from tests.support.artifacts import BESIDE_CODE, build_jar, write_files
from tests.support.ports import reserve_port
from tests.support.s3 import BUCKET, s3_server
from tests.support.servers import log_matching, reaches

pytestmark = pytest.mark.asyncio(loop_scope="session")

LARGE = random.Random(0).randbytes(3 * 2**20)
DIGEST_IT = """
import hashlib, pathlib
print(hashlib.sha256(pathlib.Path(__file__).with_name("large.bin").read_bytes()).hexdigest())
"""


async def test_a_large_bundle_with_no_store_is_refused_at_once(lab):
    client = await lab.berth()
    with pytest.raises(InvalidInput) as refusal:
        await lab.submit(client, DIGEST_IT, {"large.bin": LARGE})
    assert "bundleStore" in refusal.value.remedy


@pytest.mark.parametrize("through", ["the server", "a bucket"])
async def test_a_large_bundle_arrives_whole(lab, through):
    config = {"bundleStore": f"http://{lab.host_ip}:{reserve_port()}"}
    if through == "a bucket":
        bucket, _ = await lab.stack.enter_async_context(s3_server(lab.folder, lab.host_ip))
        config = {"buckets": {BUCKET: bucket}, "bundleStore": f"s3://{BUCKET}/bundles"}
    client = await lab.berth(**config)
    job_id = await lab.submit(client, DIGEST_IT, {"large.bin": LARGE})
    assert await log_matching(client, job_id, hashlib.sha256(LARGE).hexdigest())


@pytest.mark.parametrize("backend", ["direct", "operator"])
@pytest.mark.parametrize("source", ["this machine", "a bucket"])
async def test_a_jar_reaches_its_executors_on_an_image_whose_user_is_root(lab, source, backend):
    if backend == "operator":
        await lab.stack.enter_async_context(real_operator(lab))
    options = {"conf/jvm.options": QUICK_JVM}  # The JVM won't start unless it finds this file.
    jar = build_jar(write_files(lab.folder / "jar", BESIDE_CODE | options))
    job, config = {"main": jar.name, "mainClass": "Squares", "args": [1, 2, 3]}, {}
    job |= {"image": lab.root_image, "sparkConf": {"spark.squares.read": "conf/prod.json"}}
    job["driver"] = {"javaOptions": f"-XX:VMOptionsFile=conf/jvm.options {SHARED_CLASSES}"}
    if source == "a bucket":
        job |= {"code": ".", "deps": {"files": ["conf/jvm.options#by-name"]}}
        job["driver"] = {"javaOptions": f"-XX:VMOptionsFile=by-name {SHARED_CLASSES}"}
        bucket, store = await lab.stack.enter_async_context(s3_server(lab.folder, lab.host_ip))
        await store.put_async(jar.name, jar)
        job["main"], config = f"s3a://{BUCKET}/{jar.name}", {"buckets": {BUCKET: bucket}}
    client = await lab.berth(backend=backend, **config)
    job_id = (await client.submit(job, base=jar.parent)).id
    found = await log_matching(client, job_id, r"(?s)sum of squares: (\d+)\n.*read: ([^\n]*)\n")
    assert found.groups() == ("14", "prod, prod")
    await reaches(client, job_id, "succeeded")
