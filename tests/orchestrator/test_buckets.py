"""A real S3 server, on loopback, and a stand-in for STS."""

import os
from base64 import b64decode
from datetime import timedelta
from urllib.parse import quote

import aiohttp
import pytest
import pytest_asyncio
from yarl import URL

from orchestrator import BerthError, Unavailable
from orchestrator.buckets import Buckets, expand_patterns, patterns
from orchestrator.spec.config import Bucket
from tests.support.artifacts import zip_of
from tests.support.clocks import SkippingClock
from tests.support.s3 import BUCKET, KEYS, s3_server, stand_in_sts
from tests.support.servers import eventually, log_of, server
from tests.support.specs import plan_of
from tests.support.stand_ins import objects_of

pytestmark = pytest.mark.asyncio(loop_scope="session")


@pytest_asyncio.fixture(scope="module", loop_scope="session")
async def bucket(tmp_path_factory):
    async with s3_server(tmp_path_factory.mktemp("s3"), "127.0.0.1") as (settings, store):
        await store.put_async("jobs/main.py", b"import far\nprint('found', far.VALUE)")
        await store.put_async("far away.zip", zip_of({"far.py": "VALUE = 42"}))
        for key in ("lib/a.jar", "lib/b c.jar", "lib/a.txt", "lib/old/a.jar", "library/d.jar"):
            await store.put_async(key, b"")
        yield settings


@pytest.mark.long
async def test_the_local_backend_fetches_from_a_bucket_and_names_what_it_cannot(bucket, tmp_path):
    async def run(settings, main, module="far away.zip"):
        job = {
            "main": f"s3://{BUCKET}/{main}",
            "deps": {"pyFiles": [f"s3a://{BUCKET}/{module}"]},
        }
        async with server(tmp_path, {"buckets": {BUCKET: settings}}) as client:
            ended = await client.wait((await client.submit(job)).id)
            return ended.reason.message if ended.reason else await log_of(client, ended.id)

    assert "found 42" in await run(bucket, "jobs/main.py", "far *.zip")
    assert await run(bucket, "jobs/other.py") == f"There is no s3://{BUCKET}/jobs/other.py."
    assert "There is no" in await run(bucket, "../other/main.py")
    assert "is denied" in await run({**bucket, "secretAccessKey": "wrong"}, "jobs/main.py")


async def expanded(bucket, *keys):
    jars = [f"s3a://{BUCKET}/{key}" for key in keys]
    plan = plan_of({"buckets": {BUCKET: bucket}}, deps={"jars": jars})
    return await expand_patterns(plan.staging, Buckets({BUCKET: Bucket.model_validate(bucket)}))


@pytest.mark.parametrize(
    ("pattern", "keys"),
    [
        ("lib/*.jar", ["lib/a.jar", "lib/b c.jar"]),
        ("lib*/?.jar", ["lib/a.jar", "library/d.jar"]),
        ("lib/*/*", ["lib/old/a.jar"]),
        ("lib/[^a]*", ["lib/b c.jar"]),
    ],
)
async def test_a_pattern_becomes_the_objects_that_match_it(bucket, pattern, keys):
    staging = await expanded(bucket, "far away.zip", pattern)
    assert [each.key for each in staging.downloads] == ["far away.zip", *keys]
    urls = [f"viewfs://berth/inbox/{quote(each.path)}" for each in staging.downloads]
    assert list(staging.deps.jars) == urls


async def test_a_pattern_that_cannot_be_expanded_is_named(bucket, monkeypatch):
    with pytest.raises(BerthError, match=rf"No file matches s3a://{BUCKET}/nowhere/\*\.jar"):
        await expanded(bucket, "nowhere/*.jar")
    with pytest.raises(BerthError, match=f"Cannot list s3://{BUCKET}/lib: 403") as denial:
        await expanded({**bucket, "secretAccessKey": "wrong"}, "lib/*.jar")
    assert denial.value.code == "no_file"
    monkeypatch.setattr(patterns, "MAX_MATCHES", 2)
    with pytest.raises(BerthError, match=r"library/\*, the job's patterns match over 2 files"):
        await expanded(bucket, "lib/*.jar", "library/*")
    monkeypatch.setattr(patterns, "MAX_LISTED", 3)
    with pytest.raises(BerthError, match="would list over 3 objects"):
        await expanded(bucket, "lib/*.txt")


@pytest.fixture
def aws_home(tmp_path, monkeypatch):
    """An empty `~/.aws`, with no way to the developer's credentials or an instance's."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / ".aws").mkdir()
    return tmp_path / ".aws"


def without_keys(settings):
    return Buckets({BUCKET: Bucket(endpoint=settings["endpoint"], region=settings["region"])})


async def fetch(url):
    async with aiohttp.request("GET", URL(url, encoded=True), raise_for_status=True) as response:
        return await response.text()


async def test_a_profile_gives_the_keys_the_region_and_the_endpoint(bucket, aws_home, monkeypatch):
    (aws_home / "credentials").write_text(
        "[default]\naws_access_key_id = other\naws_secret_access_key = wrong\n"
        "[lab]\naws_access_key_id = {accessKeyId}\n"
        "aws_secret_access_key = {secretAccessKey}\n".format(**KEYS)
    )
    (aws_home / "config").write_text(
        f"[profile lab]\nregion = eu-west-3\nendpoint_url = {bucket['endpoint']}\n"
    )
    monkeypatch.setenv("AWS_PROFILE", "lab")
    monkeypatch.setenv("AWS_ENDPOINT", "http://127.0.0.1:1")  # If the profile's were not read.
    url = await Buckets({BUCKET: Bucket()}).signed_url(BUCKET, "jobs/main.py")
    assert "eu-west-3" in URL(url).query["X-Amz-Credential"]
    assert URL(url).query["X-Amz-Expires"] == str(12 * 3600)
    assert "import far" in await fetch(url)


@pytest.mark.parametrize(("profile", "said"), [("typo", r"profile \(typo\)"), ("", "locate")])
async def test_missing_credentials_are_named(bucket, aws_home, monkeypatch, profile, said):
    if profile:
        monkeypatch.setenv("AWS_PROFILE", profile)
    with pytest.raises(Unavailable, match=f"Cannot get AWS credentials.*{said}"):
        await without_keys(bucket).signed_url(BUCKET, "jobs/main.py")


async def test_a_url_claims_no_more_time_than_its_credentials_have(bucket, aws_home, monkeypatch):
    async with stand_in_sts(aws_home, minutes=60) as (variables, assumed):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        buckets = without_keys(bucket)
        url = await buckets.signed_url(BUCKET, "jobs/main.py")
        assert timedelta(minutes=50) < await buckets.url_lifetime(BUCKET) <= timedelta(hours=1)
    assert 3000 < int(URL(url).query["X-Amz-Expires"]) <= 3600
    assert "import far" in await fetch(url)
    assert assumed == [variables["AWS_ROLE_ARN"]]


async def test_a_driver_that_waits_longer_than_its_urls_last_gets_new_ones(
    bucket, aws_home, monkeypatch, plane, namespace, tmp_path
):
    async def secrets(other_than=None):
        found = await objects_of(plane, f"/api/v1/namespaces/{namespace}/secrets", job.id)
        return [each for each in found if each["metadata"]["uid"] != other_than]

    settings, clock = {key: bucket[key] for key in ("endpoint", "region")}, SkippingClock()
    config = {"backend": "direct", "namespace": namespace, "buckets": {BUCKET: settings}}
    config |= {"startTimeout": "1d", "placement": "off"}
    async with stand_in_sts(aws_home, minutes=60) as (variables, _):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        async with server(
            tmp_path, config, clock=clock, kubeconfig=str(plane.kubeconfig)
        ) as client:
            job = await client.submit({"main": f"s3://{BUCKET}/jobs/main.py", "image": "spark"})
            (first,) = await eventually(secrets)
            clock.skip(minutes=25)
            (second,) = await eventually(lambda: secrets(first["metadata"]["uid"]))
            await client.cancel(job.id)
    assert second["metadata"]["ownerReferences"] == first["metadata"]["ownerReferences"]
    script = b64decode(second["data"]["fetch.sh"]).decode()
    assert "import far" in await fetch(script.partition("fetch '")[2].partition("'")[0])
    assert await secrets() == []
