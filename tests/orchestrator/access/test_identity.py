"""A job's private text reaches its owner and admins, by every route, and no one else."""

import asyncio
import contextlib
import sqlite3

import aiohttp
import orjson
import pytest

from orchestrator import Client, Reason
from orchestrator.access.identity import Grant
from orchestrator.records import EventRecord
from orchestrator.store import Store
from tests.support.servers import eventually, server
from tests.support.specs import MAIN, record_of
from tests.support.stand_ins import objects_of, set_status

pytestmark = pytest.mark.asyncio(loop_scope="session")

ROLES = {"ann": "submitter", "bob": "submitter", "wall": "viewer", "ops": "admin"}
PRIVATE = "the row of Jane Doe is invalid"


@pytest.fixture
def database(tmp_path):
    return f"sqlite:///{tmp_path}/berth.db"


async def create_tokens(database):
    async with Store.open(database) as store:
        grants = (Grant(user=user, role=role) for user, role in ROLES.items())
        made = await asyncio.gather(*map(store.tokens.create, grants))
    return {token.user: secret for token, secret in made}


async def all_that_is_said(url, token, job):
    """Return, by route, what the token's holder can read of a job that has ended."""
    paths = "/v1/jobs", f"/v1/jobs/{job.id}", f"/v1/jobs/{job.id}/events", "/metrics"
    paths += "/batches", f"/batches/{job.number}", f"/batches/{job.number}/log"
    said = {}
    async with aiohttp.ClientSession(url, headers={"Authorization": f"Bearer {token}"}) as http:
        for path in paths:
            async with http.get(path) as response:
                said[path] = await response.text()
        async with http.post(f"/v1/jobs/{job.id}/cancel") as response:
            said["cancel"] = await response.text()
        async with http.get("/v1/events?after=0") as response:
            said["/v1/events"] = (await response.content.readuntil(b'"state":"failed"')).decode()
            said["/v1/events"] += (await response.content.readline()).decode()
    return said


async def assert_only_ann_and_admins_read_it(url, tokens, job):
    for user, token in tokens.items():
        said = await all_that_is_said(url, token, job)
        expected = said.keys() - {"/metrics"} if user in ("ann", "ops") else set()
        assert {path for path, text in said.items() if PRIVATE in text} == expected, user
        assert job.reason.code in said[f"/v1/jobs/{job.id}"]
        assert not any("private_message" in text for text in said.values())


async def test_an_init_container_s_message_is_private(plane, namespace, tmp_path, database, capfd):
    tokens, pods = await create_tokens(database), f"/api/v1/namespaces/{namespace}/pods"
    config = {"backend": "direct", "namespace": namespace, "defaults": {"image": "spark"}}
    template = {"spec": {"initContainers": [{"name": "load", "image": "loader"}]}}
    status = {"name": "load", "image": "loader", "imageID": "", "ready": False, "restartCount": 0}
    status["state"] = {"terminated": {"exitCode": 3, "reason": "Error", "message": PRIVATE}}
    async with (
        server(tmp_path, config, kubeconfig=str(plane.kubeconfig)) as anyone,
        Client(anyone.server, token=tokens["ann"]) as ann,
        Client(anyone.server, token=tokens["wall"]) as wall,
    ):
        job = await ann.submit({"main": MAIN, "driver": {"podTemplate": template}})
        (driver,) = await eventually(lambda: objects_of(plane, pods, job.id))
        await set_status(plane, driver, {"phase": "Failed", "initContainerStatuses": [status]})
        job = await ann.wait(job.id)

        summary = "The init container `load` exited with 3."
        assert (await wall.get(job.id)).reason.message == summary
        assert job.reason.message == f"{summary} {PRIVATE}"
        await assert_only_ann_and_admins_read_it(anyone.server, tokens, job)
    assert PRIVATE not in "".join(capfd.readouterr())


async def test_a_message_that_the_first_release_stored_is_private(simulated, tmp_path):
    file = tmp_path / "data" / "berth.db"
    tokens = await create_tokens(f"sqlite:///{file}")
    reason = Reason("submission_failed", PRIVATE, "Mend it.")
    async with Store.open(f"sqlite:///{file}") as store:
        await store.enqueue_job(record_of(user="ann", state="failed", reason=reason), "{}")
    with contextlib.closing(sqlite3.connect(file)) as connection, connection:
        released = orjson.dumps(reason.to_json()).decode()
        for table, column in (("jobs", "status"), ("events", "data")):
            change = f"UPDATE {table} SET {column} = json_set({column}, '$.reason', json(?))"
            connection.execute(change, [released])

    async with simulated() as anyone, Client(anyone.server, token=tokens["ann"]) as ann:
        job = await ann.get("j1")
        assert job.reason == reason
        await assert_only_ann_and_admins_read_it(anyone.server, tokens, job)


@pytest.mark.parametrize("code", ["quota_needs_resource", "untolerated_taint"])
async def test_a_remedy_that_the_first_release_stored_hands_out_no_container(code):
    reason = {"code": code, "message": "No cpu.", "remedy": "containers:\n- env: [hush]"}
    stored = {"id": 1, "jobId": "j1", "name": "etl", "user": "ann", "state": "queued", "time": 0}
    event = EventRecord.model_validate(stored | {"reason": reason})
    said = Grant(user="ann", role="submitter").view_of(event).to_public_json()
    assert (b"No cpu." in said, b"hush" in said) == (True, False)


async def test_the_name_of_a_file_that_a_launch_lacks_is_private(tmp_path, database):
    tokens = await create_tokens(database)
    async with (
        server(tmp_path, {"allow": ["local"]}) as anyone,
        Client(anyone.server, token=tokens["ann"]) as ann,
    ):
        job = await ann.submit({"name": "etl", "main": f"local:///{PRIVATE}.py"})
        job = await ann.wait(job.id)
        await assert_only_ann_and_admins_read_it(anyone.server, tokens, job)


async def test_a_warning_holds_no_secret(simulated):
    async with simulated() as client:
        job = await client.submit({"main": "https://example.com/a.py?sig=Zq7-hush", "type": "R"})
    assert "a.py?sig=[redacted]" in " ".join(job.warnings)
