"""Today's server opens each release's databases whole, and finishes the jobs that were open.

Each test runs `berth serve` on a copy of a database, and compares what it says with what the
release's server said. The recorded config keeps jobs for ten years, so that retention spares them.
Its `startTimeout` is the default, and long past: an upgrade must not fail a job for its age.
"""

import contextlib
import gzip
import hashlib
import json
import operator
from dataclasses import dataclass
from pathlib import Path

import aiohttp
import asyncpg
import pytest
import yaml

from tests.release.api import FINAL_STATES, serve
from tests.release.compatibility import cut_to
from tests.support.commands import berth
from tests.support.control_plane import control_plane
from tests.support.ports import reserve_port
from tests.support.postgres import new_database
from tests.support.servers import eventually
from tests.support.specs import MAIN, node
from tests.support.stand_ins import ended, objects_of, running, set_status

pytestmark = pytest.mark.long

FOR_THE_WHOLE_TEST = 3600


@dataclass(frozen=True)
class Restored:
    """A copy of a release's database, and what that release's server said of it."""

    release: Path
    recorded: dict
    scratch: Path
    flags: tuple

    @contextlib.asynccontextmanager
    async def serve(self, job_seconds=FOR_THE_WHOLE_TEST, **more_config):
        config = yaml.safe_load((self.release / "config.yaml").read_text()) | more_config
        (file := self.scratch / "config.yaml").write_text(yaml.safe_dump(config))
        flags = "--backend=simulated", "--config", file, "--cluster", self.release / "cluster.yaml"
        flags += f"--job-seconds={job_seconds}", *self.flags
        async with serve(*flags, token=self.recorded["secrets"]["admin"]) as api:
            yield api

    def job(self, name):
        return self.recorded["jobs"][name]["status"]


@pytest.fixture(params=["sqlite", "postgresql"])
async def restored(request, release, tmp_path):
    flags = "--data-dir", tmp_path
    if request.param == "sqlite":
        (tmp_path / "berth.db").write_bytes(unpacked(release / "sqlite.db.gz"))
    else:
        url = await new_database(request.getfixturevalue("postgres"))
        async with contextlib.AsyncExitStack() as stack:
            stack.push_async_callback((connection := await asyncpg.connect(url)).close)
            await connection.execute(unpacked(release / "postgresql.sql.gz").decode())
        flags += "--database", url
    recorded = json.loads((release / f"{request.param}.json").read_text())
    return Restored(release, recorded, tmp_path, flags)


def unpacked(file):
    return gzip.decompress(file.read_bytes())


def assert_contains(current, released):
    assert cut_to(released, current) == released


def lasting_part(job):
    """Drop what the scheduler works out afresh for an open job: why it waits, and its pods."""
    if job["state"] in FINAL_STATES:
        return job
    afresh = {"reason", "executors", "driverNode"}
    attempts = [{key: it[key] for key in it.keys() - afresh} for it in job["attempts"]]
    return {key: job[key] for key in job.keys() - afresh} | {"attempts": attempts}


async def assert_same_config(api, answers):
    current = await api.json("GET", f"/v1/jobs/{answers['status']['id']}/config")
    released = dict(answers["config"])
    values = released.pop("values")
    assert_contains(current, released)
    shown = [cut_to(values[0] | {"value": None}, it) for it in current["values"]]
    assert [it for it in values if it not in shown] == []


async def test_the_answers_contain_the_releases(restored):
    recorded = restored.recorded
    async with restored.serve() as api:
        listed = await api.json("GET", "/v1/jobs")
        assert_contains(listed["items"], list(map(lasting_part, recorded["list"])))
        events = recorded["events"]
        assert_contains(await api.events("/v1/events", events[-1]["id"]), events)

        for answers in recorded["jobs"].values():
            job = answers["status"]
            path, batch = f"/v1/jobs/{job['id']}", f"/batches/{job['number']}/state"
            assert_contains(await api.json("GET", path), lasting_part(job))
            own = [event for event in events if event["jobId"] == job["id"]]
            assert_contains(await api.events(f"{path}/events", own[-1]["id"]), own)
            assert (await api.read("GET", f"{path}/logs")).decode() == answers["log"]
            await assert_same_config(api, answers)
            if answers["batch"]:
                assert_contains(await api.json("GET", batch), answers["batch"])
            else:
                assert await api.status("GET", batch) == 404


async def test_its_jobs_are_found_by_name_user_and_time_and_can_be_rerun(restored):
    listed, shipped = restored.recorded["list"], restored.job("succeeded")
    async with restored.serve() as api:
        for name, field in (("name", "name"), ("user", "user"), ("since", "submittedAt")):
            value = restored.job("queued-in-nightly")[field]
            found = await api.json("GET", "/v1/jobs", params={name: value})
            matches = operator.ge if name == "since" else operator.eq
            expected = [job["id"] for job in listed if job[field] and matches(job[field], value)]
            assert [job["id"] for job in found["items"]] == expected
        again = await api.json("POST", f"/v1/jobs/{shipped['id']}/rerun")
        assert (again["name"], again["rerunOf"]) == ("succeeded", shipped["id"])


async def test_a_restore_of_it_can_be_declared_before_any_server_has_migrated_it(restored):
    result = await berth("restored", *restored.flags)
    assert (result.status, "The restore is on record" in result.err) == (0, True), result.err


async def test_the_bundle_is_served_to_pods(restored):
    archive = (restored.release / "bundle.tar.gz").read_bytes()
    store = f"http://127.0.0.1:{reserve_port()}"
    url = f"{store}/v1/bundles/{hashlib.sha256(archive).hexdigest()}"
    async with restored.serve(bundleStore=store), aiohttp.request("GET", url) as response:
        assert await response.read() == archive


async def test_tokens_keep_their_rights(restored):
    secrets = restored.recorded["secrets"]
    listed = await berth("token", "list", "--output=json", *restored.flags)
    assert_contains(listed.objects, restored.recorded["tokens"])
    async with restored.serve() as api:
        assert await api.using(None).status("GET", "/v1/jobs") == 401
        assert await api.using(secrets["revoked"]).status("GET", "/v1/jobs") == 401

        airflow = api.using(secrets["airflow"])
        job = await airflow.submit(main=MAIN)
        assert (job["user"], job["queue"]) == ("airflow", "nightly")
        elsewhere = {"main": MAIN, "queue": "default"}
        assert await airflow.status("POST", "/v1/jobs", json=elsewhere) == 403
        for name, status in {"queued-in-nightly": 200, "succeeded": 403}.items():
            path = f"/v1/jobs/{restored.job(name)['id']}/logs"
            assert await airflow.status("GET", path) == status


async def test_keys_job_numbers_and_event_ids_carry_on(restored):
    recorded = restored.recorded
    key, keyed = recorded["keyed"]["key"], recorded["keyed"]["job"]
    async with restored.serve() as api:
        assert (await api.submit(key, **keyed))["id"] == restored.job(keyed["name"])["id"]
        assert await api.status("POST", "/v1/jobs", key=key, json={"main": MAIN}) == 409

        job = await api.submit(main=MAIN)
        assert job["number"] == recorded["list"][0]["number"] + 1
        events = await api.events("/v1/events", await api.last_event_id())
        assert [event["id"] for event in events] == list(range(1, len(events) + 1))
        assert job["id"] in [event["jobId"] for event in events[len(recorded["events"]) :]]


async def test_every_open_job_finishes_in_its_one_attempt(restored):
    were_open = [job for job in restored.recorded["list"] if job["state"] not in FINAL_STATES]
    assert {job["state"] for job in were_open} == {"queued", "running"}
    async with restored.serve(job_seconds=0.05) as api:
        for before in were_open:
            job = await api.ended(before)
            assert (job["state"], len(job["attempts"])) == ("succeeded", 1), job
            if before["attempts"]:
                assert job["attempts"][0]["startedAt"] == before["attempts"][0]["startedAt"]
            assert b"Simulated" in await api.read("GET", f"/v1/jobs/{job['id']}/logs")
            await assert_same_config(api, restored.recorded["jobs"][job["name"]])


async def test_a_driver_that_was_left_running_on_direct_is_adopted(release, tmp_path):
    (tmp_path / "berth.db").write_bytes(unpacked(release / "direct.db.gz"))
    recorded = json.loads((release / "direct.json").read_text())
    answers = recorded["jobs"]["running"]
    job = answers["status"]

    async with control_plane() as plane:

        async def objects_left():
            paths = (f"/api/v1/{it['kind'].lower()}s" for it in recorded["objects"])
            return [it for path in paths for it in await objects_of(plane, path, job["id"])]

        async def all_are_gone():
            return not await objects_left()

        await plane.request("POST", "/api/v1/namespaces", {"metadata": {"name": "etl"}})
        await plane.create(node("a", cpu=8))
        driver, *_ = [await plane.create(each) for each in recorded["objects"]]
        await set_status(plane, driver, running())
        flags = "--backend=direct", "--config", release / "config.yaml", "--data-dir", tmp_path
        async with serve(*flags, "--kubeconfig", plane.kubeconfig) as api:
            assert_contains(await api.json("GET", f"/v1/jobs/{job['id']}"), lasting_part(job))
            await assert_same_config(api, answers)
            await set_status(plane, driver, ended(0))
            job = await api.ended(job)
            assert (job["state"], len(job["attempts"])) == ("succeeded", 1), job
            await assert_same_config(api, answers)
            await eventually(all_are_gone)
