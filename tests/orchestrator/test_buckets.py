"""A real S3 server, on loopback, with static keys."""

import pytest
import pytest_asyncio

from tests.support.artifacts import zip_of
from tests.support.s3 import BUCKET, s3_server
from tests.support.servers import log_of, server

pytestmark = pytest.mark.asyncio(loop_scope="session")


@pytest_asyncio.fixture(scope="module", loop_scope="session")
async def bucket(tmp_path_factory):
    async with s3_server(tmp_path_factory.mktemp("s3"), "127.0.0.1") as (settings, store):
        await store.put_async("jobs/main.py", b"import far\nprint('found', far.VALUE)")
        await store.put_async("far away.zip", zip_of({"far.py": "VALUE = 42"}))
        yield settings


async def test_the_local_backend_fetches_from_a_bucket_and_names_what_it_cannot(bucket, tmp_path):
    async def run(settings, main):
        job = {
            "main": f"s3://{BUCKET}/{main}",
            "deps": {"pyFiles": [f"s3a://{BUCKET}/far away.zip"]},
        }
        async with server(tmp_path, {"buckets": {BUCKET: settings}}) as client:
            ended = await client.wait((await client.submit(job)).id)
            return ended.reason.message if ended.reason else await log_of(client, ended.id)

    assert "found 42" in await run(bucket, "jobs/main.py")
    assert await run(bucket, "jobs/other.py") == f"There is no s3://{BUCKET}/jobs/other.py."
    assert "There is no" in await run(bucket, "../other/main.py")
    assert "is denied" in await run({**bucket, "secretAccessKey": "wrong"}, "jobs/main.py")
