import asyncio
import hashlib
import io
import re
import sys
import tarfile
from pathlib import Path

import aiohttp
import jsonschema
import orjson
import pytest
import schemathesis

from orchestrator.api import make_app
from orchestrator.api.openapi.document import openapi_json
from orchestrator.api.spark_ui.routes import SparkUiRoutes
from tests.support.spark_ui import link_simulated_jobs_to
from tests.support.specs import MAIN

JSON = "application/json"


def described():
    return orjson.loads(openapi_json())


def operations():
    paths = described()["paths"]
    return {(method, path): each for path in paths for method, each in paths[path].items()}


def closed(schema):
    """Clients should allow new fields, but a test should notice one that isn't described."""
    is_open = "properties" in schema and "additionalProperties" not in schema
    return schema | {"additionalProperties": False} if is_open else schema


def validate(content, schema):
    schemas = {name: closed(each) for name, each in described()["components"]["schemas"].items()}
    root = {**closed(schema), "components": {"schemas": schemas}}
    jsonschema.Draft202012Validator(root).validate(content)


def small_bundle():
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("job.py"))
    return packed.getvalue()


def test_every_route_is_described():
    app = make_app(
        None, None, None, None, None, SparkUiRoutes(None, None, None, None), is_private=False
    )
    routes = {(each.method.lower(), each.resource.canonical) for each in app.router.routes()}
    routes -= {("head", path) for method, path in routes if method == "get"}
    routes -= {("get", "/batches/"), ("post", "/batches/")}  # Livy's other spelling.
    assert routes == set(operations())


def test_it_is_valid_openapi_with_a_name_and_a_tag_for_each_operation():
    document, listed = described(), operations().values()
    schemathesis.openapi.from_dict(document).validate()  # By OpenAPI 3.1's own schema.
    schemas = document["components"]["schemas"]
    for schema in schemas.values():
        jsonschema.Draft202012Validator.check_schema(schema)
    referred = set(re.findall(r'"\$ref":"(.*?)"', openapi_json().decode()))
    assert referred == {f"#/components/schemas/{name}" for name in schemas}
    assert len({each["operationId"] for each in listed}) == len(listed)
    assert {each["tags"][0] for each in listed} == {tag["name"] for tag in document["tags"]}
    ways_in = document["components"]["securitySchemes"].values()
    assert {each["scheme"] for each in ways_in} == {"basic", "bearer"}


@pytest.mark.parametrize("cluster_names", [(), ("default", "west")])
async def test_a_real_answer_of_every_operation_is_as_described(
    simulated, snapshot, monkeypatch, cluster_names
):
    link_simulated_jobs_to("https://history.example.com/history/spark-1", monkeypatch)
    untried = set(operations())

    async def call(method, path, status=200, **options):
        operation = operations()[method, path]
        untried.discard((method, path))
        if "json" in options and status < 400:
            validate(options["json"], operation["requestBody"]["content"][JSON]["schema"])
        async with http.request(method, path.format(**names), **options) as response:
            assert response.status == status, path
            answer = operation["responses"].get(str(status), operation["responses"]["default"])
            assert all(name in response.headers for name in answer.get("headers", ()))
            if method == "head" or "*/*" in answer["content"]:
                return None
            form = answer["content"][response.content_type]
            if response.content_type == "text/event-stream":
                _, data = (await response.content.readuntil(b"\n\n")).split(b"data: ")
                validate(orjson.loads(data), form["x-event-data"])
            elif response.content_type.endswith("json"):
                validate(content := await response.json(), form["schema"])
                return content
            return None

    bundle = small_bundle()
    names = {"sha256": hashlib.sha256(bundle).hexdigest(), "file": "main.js", "id": "jnothing"}
    job = {"main": MAIN, "timeout": "50ms", "executor": {"memory": "1Gi"}}
    clusters = {name: {"snapshot": str(snapshot)} for name in cluster_names}
    async with (
        simulated(job_seconds=30, clusters=clusters) as client,
        aiohttp.ClientSession(client.server) as http,
    ):
        await call("get", "/v1/jobs/{id}", 404)
        await call("post", "/v1/jobs", 422, json={"mian": MAIN})
        await call("post", "/batches", 400, json={})
        await call("put", "/v1/bundles/{sha256}", 201, data=bundle)
        await call("head", "/v1/bundles/{sha256}")
        report = await call("post", "/v1/check", json=job | {"executor": {"instances": 99}})
        assert report["reasons"]
        names["id"] = (await call("post", "/v1/jobs", 201, json=job))["id"]
        await client.wait(names["id"])
        await call("get", "/v1/jobs/{id}/ui")
        await call("post", "/v1/jobs/{id}/cancel")
        await call("post", "/v1/jobs/{id}/release")
        names["name"] = "default"
        await call("post", "/v1/queues/{name}/pause")
        changes = {"args": ["1"], "set": {"labels.team": "data"}}
        names["id"] = (await call("post", "/v1/jobs/{id}/rerun", 201, json=changes))["id"]
        await call("patch", "/v1/jobs/{id}", json={"priority": 3})
        assert (await call("post", "/v1/jobs/cancel", params={"label": "team=data"}))["items"]
        await call("post", "/v1/queues/{name}/resume")
        await call("post", "/v1/clusters/{name}/drain")
        await call("post", "/v1/clusters/{name}/declare-lost", 409)
        await call("post", "/v1/clusters/{name}/resume")
        one = "/v1/schedules/{name}"
        await call("put", one, 201, json=job | {"schedule": {"cron": "@yearly"}})
        await call("post", f"{one}/run", 201)
        await call("post", f"{one}/backfill", 201, json={"from": "2020-01-01", "to": "2020-01-01"})
        await call("get", "/v1/events", 409, params={"after": 999})
        await call("get", "/v1/events", params={"after": 0})
        for method, path in sorted(untried):
            if method == "get" and not path.startswith("/batches"):
                await call(method, path)
        names["id"] = (await call("post", "/batches", 201, json={"file": MAIN}))["id"]
        for method, path in sorted(untried, reverse=True):  # The `delete` comes last.
            await call(method, path)


@pytest.mark.long
async def test_schemathesis_finds_no_server_error_and_no_stray_answer(
    simulated, database, tmp_path
):
    async with simulated(job_seconds=0, database=database) as client:
        process = await asyncio.create_subprocess_exec(
            *(
                Path(sys.executable).with_name("schemathesis"),
                "run",
                f"{client.server}/openapi.json",
            ),
            "--checks=not_a_server_error,response_schema_conformance,content_type_conformance",
            *("--phases=fuzzing", "--max-examples=25", "--seed=1"),
            "--suppress-health-check=all",
            "--exclude-path=/v1/events",  # It never ends.
            cwd=tmp_path,
            stdout=asyncio.subprocess.PIPE,
        )
        report = (await process.communicate())[0].decode()
    assert process.returncode == 0, report
    assert int(re.search(r"(\d+) generated", report)[1]) > 100
