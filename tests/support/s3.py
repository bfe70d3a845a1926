"""A real S3 server, SeaweedFS, that takes only signed requests."""

import asyncio
import contextlib
import json

import aiohttp
from obstore.exceptions import BaseError
from obstore.store import S3Store

from tests.support import programs
from tests.support.servers import eventually, free_ports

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
    ports = dict(zip(names, free_ports(len(names), host), strict=True))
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
