"""A real S3 server, SeaweedFS, that takes only signed requests, and a stand-in for STS."""

import asyncio
import contextlib
import json
from datetime import UTC, datetime, timedelta

import aiohttp
from aiohttp import web
from aiohttp.test_utils import TestServer
from obstore.exceptions import BaseError
from obstore.store import S3Store

from tests.support import programs
from tests.support.ports import reserve_port
from tests.support.servers import eventually

KEYS = {"accessKeyId": "tests", "secretAccessKey": "not/a+real=secret"}
BUCKET = "artifacts"


@contextlib.asynccontextmanager
async def s3_server(folder, host):
    """Yield the bucket's entry for Berth's config, and a store for filling it."""
    weed = await programs.install("s3") / "weed"
    credentials = {"accessKey": KEYS["accessKeyId"], "secretKey": KEYS["secretAccessKey"]}
    identity = {
        "name": "tests",
        "credentials": [credentials],
        "actions": ["Admin", "Read", "Write"],
    }
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    names = [
        f"{part}.port{kind}"
        for part in ("master", "volume", "filer", "s3")
        for kind in ("", ".grpc")
    ]
    ports = {name: reserve_port() for name in names}
    with (folder / "weed.log").open("wb") as log:
        process = await asyncio.create_subprocess_exec(
            *(weed, "server", "-s3", f"-dir={folder}", f"-ip={host}", f"-ip.bind={host}"),
            *(f"-s3.config={folder}/s3.json", "-master.volumeSizeLimitMB=64"),
            *(
                "-master.telemetry=false",
                "-volume.max=32",
                "-s3.port.iceberg=0",
                "-master.raftHashicorp",
            ),
            *(f"-{name}={port}" for name, port in ports.items()),
            stdout=log,
            stderr=log,
            cwd=folder,
        )
    endpoint = f"http://{host}:{ports['s3.port']}"
    store = S3Store(
        BUCKET,
        endpoint=endpoint,
        region="us-east-1",
        access_key_id=KEYS["accessKeyId"],
        secret_access_key=KEYS["secretAccessKey"],
        client_options={"allow_http": True},
        retry_config={"max_retries": 0},
    )

    async def has_bucket():
        assert process.returncode is None, (folder / "weed.log").read_text()[-2000:]
        with contextlib.suppress(aiohttp.ClientError, BaseError, FileNotFoundError):
            async with aiohttp.request(
                "POST", f"http://{host}:{ports['filer.port']}/buckets/{BUCKET}/"
            ):
                await store.put_async("ready", b"yes")
                return True
        return False

    try:
        await eventually(has_bucket, 90)
        yield {"endpoint": endpoint, "region": "us-east-1", **KEYS}, store
    finally:
        with contextlib.suppress(ProcessLookupError):
            process.kill()
        await process.wait()


@contextlib.asynccontextmanager
async def stand_in_sts(folder, minutes):
    """Yield the variables that IRSA gives a pod, and the list of roles that have been assumed.

    It answers with the S3 server's own keys, which it says expire in so many minutes.
    """
    assumed = []

    async def assume_role(request):
        form = await request.post()
        assert form["WebIdentityToken"] == "the pod's token"
        assumed.append(form["RoleArn"])
        expiry = datetime.now(UTC) + timedelta(minutes=minutes)
        fields = {
            "AccessKeyId": KEYS["accessKeyId"],
            "SecretAccessKey": KEYS["secretAccessKey"],
            "SessionToken": "",
            "Expiration": f"{expiry:%Y-%m-%dT%H:%M:%SZ}",
        }
        text = "".join(f"<{name}>{value}</{name}>" for name, value in fields.items())
        for name in ("Credentials", f"{form['Action']}Result", f"{form['Action']}Response"):
            text = f"<{name}>{text}</{name}>"
        return web.Response(text=text, content_type="text/xml")

    app = web.Application()
    app.router.add_post("/", assume_role)
    (folder / "token").write_text("the pod's token")
    async with TestServer(app) as sts:
        variables = {
            "AWS_ROLE_ARN": "arn:aws:iam::123456789012:role/berth",
            "AWS_WEB_IDENTITY_TOKEN_FILE": str(folder / "token"),
            "AWS_ENDPOINT_URL_STS": str(sts.make_url("")),
        }
        yield variables, assumed
