import asyncio
import re
import sys
from pathlib import Path

import orjson

from orchestrator.api import make_app
from orchestrator.api.openapi import openapi_json
from orchestrator.intake import Intake
from orchestrator.spec import Config


def test_every_route_is_described():
    app = make_app(None, Intake(Config(), None, None, None), None, is_private=False)
    routes = {(each.method.lower(), each.resource.canonical) for each in app.router.routes()}
    routes -= {("head", path) for method, path in routes if method == "get"}
    routes -= {("get", "/batches/"), ("post", "/batches/")}  # Livy's other spelling.
    paths = orjson.loads(openapi_json())["paths"]
    assert routes == {(method, path) for path, methods in paths.items() for method in methods}


async def test_schemathesis_finds_no_server_error(simulated, database, tmp_path):
    async with simulated(job_seconds=0, database=database) as client:
        process = await asyncio.create_subprocess_exec(
            *(
                Path(sys.executable).with_name("schemathesis"),
                "run",
                f"{client.server}/openapi.json",
            ),
            *("--checks=not_a_server_error", "--phases=fuzzing", "--max-examples=25", "--seed=1"),
            "--suppress-health-check=all",
            "--exclude-path=/v1/events",  # It never ends.
            cwd=tmp_path,
            stdout=asyncio.subprocess.PIPE,
        )
        report = (await process.communicate())[0].decode()
    assert process.returncode == 0, report
    assert int(re.search(r"(\d+) generated", report)[1]) > 100
