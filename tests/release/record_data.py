"""Has a release's server write databases, and saves them with the answers that it gave."""

import gzip
import hashlib
import io
import json
import re
import subprocess
import tarfile

import yaml

from tests.release.api import serve
from tests.support import programs
from tests.support.commands import berth
from tests.support.control_plane import control_plane
from tests.support.postgres import new_database, own_postgres
from tests.support.servers import eventually
from tests.support.specs import MAIN, node, write_snapshot
from tests.support.stand_ins import objects_of, running, set_status

CONFIG = {
    "namespace": "etl",
    "maxRunning": 2,  # The jobs that come after two running ones stay queued.
    "retention": "3650d",  # The longest that the config takes.
    "defaults": {"image": "spark:4.0.0", "env": {"WAREHOUSE_PASSWORD": "a-config-secret"}},
    "queues": {"nightly": {"defaults": {"executor": {"memory": "2g"}}}},
}
TOKENS = {
    "admin": ("--role", "admin"),
    "airflow": ("--role", "submitter", "--queue", "nightly"),
    "revoked": ("--role", "admin"),
}
KEYED_JOB = {"name": "queued-with-a-key", "main": MAIN, "args": ["2026-01-31"]}
KEY = "run-2026-01-31"


async def record_all(folder, scratch):
    (folder / "config.yaml").write_text(yaml.safe_dump(CONFIG))
    (folder / "bundle.tar.gz").write_bytes(_bundle())
    write_snapshot(folder / "cluster.yaml", node("a", cpu=8), node("b", cpu=8))

    _save(folder / "sqlite.json", await _fill(folder, "--data-dir", scratch / "simulated"))
    _compress(scratch / "simulated/berth.db", folder / "sqlite.db.gz")

    with own_postgres() as postgres:
        url = await new_database(postgres.url)
        flags = "--data-dir", scratch / "unused", "--database", url
        _save(folder / "postgresql.json", await _fill(folder, *flags))
        dump = _dump(await programs.install("postgresql"), url)
        (folder / "postgresql.sql.gz").write_bytes(gzip.compress(dump, mtime=0))

    _save(folder / "direct.json", await _leave_running_on_direct(folder, scratch / "direct"))
    _compress(scratch / "direct/berth.db", folder / "direct.db.gz")


async def _fill(folder, *database):
    """Leave jobs in every state in a database, and return what the server says of them."""
    secrets = {
        user: await _run("token", "create", user, *TOKENS[user], *database) for user in TOKENS
    }
    await _run("token", "revoke", "revoked", *database)
    flags = ("--backend=simulated", "--config", folder / "config.yaml", *database)
    flags += ("--cluster", folder / "cluster.yaml")
    async with serve(*flags, "--job-seconds=0.2", token=secrets["admin"]) as api:
        await api.ended(await api.submit(name="succeeded", main=MAIN, args=["größe", "a b"]))
    async with serve(*flags, "--job-seconds=20", token=secrets["admin"]) as api:
        await _add_ended_jobs(api)
        await _add_open_jobs(api, folder, secrets["airflow"])
        answers = await _answers(api)
    listed = await _run("token", "list", "--output=json", *database)
    return {
        "secrets": secrets,
        "tokens": list(map(json.loads, listed.splitlines())),
        "keyed": {"key": KEY, "job": KEYED_JOB},
        **answers,
    }


async def _add_ended_jobs(api):
    failed = await api.submit(name="failed-twice", main=MAIN, timeout=3, retries=1, retryDelay=0)
    cancelled = await api.submit(name="cancelled", main=MAIN)
    await api.job_where(cancelled, _has_executors)
    await api.read("POST", f"/v1/jobs/{cancelled['id']}/cancel")
    batch = await api.json("POST", "/batches", json={"name": "deleted-batch", "file": MAIN})
    await api.read("DELETE", f"/batches/{batch['id']}")
    await api.ended(failed)


async def _add_open_jobs(api, folder, submitter):
    bundle = await _upload(api, folder)
    for job in (
        await api.submit(name="running", main=MAIN, env={"API_TOKEN": "a-job-secret"}),
        await api.submit(name="running-with-a-bundle", main="job.py", bundle=bundle),
    ):
        await api.job_where(job, _has_executors)
    await api.using(submitter).submit(name="queued-in-nightly", main=MAIN)
    await api.submit(KEY, **KEYED_JOB)
    await api.submit(name="queued-with-a-bundle", main="job.py", bundle=bundle)
    await api.submit(name="queued-with-a-priority", main=MAIN, priority=5)


async def _leave_running_on_direct(folder, data_dir):
    """Return the server's answers, and the Kubernetes objects that it made for one running job."""
    async with control_plane() as plane:
        await plane.request("POST", "/api/v1/namespaces", {"metadata": {"name": "etl"}})
        flags = "--backend=direct", "--config", folder / "config.yaml", "--data-dir", data_dir
        async with serve(*flags, "--kubeconfig", plane.kubeconfig) as api:
            await plane.create(node("a", cpu=8))
            job = await api.submit(name="running", main="job.py", bundle=await _upload(api, folder))
            objects = []
            for kind in ("Pod", "Service", "ConfigMap", "Secret"):
                path = f"/api/v1/namespaces/etl/{kind.lower()}s"
                (found,) = await eventually(lambda path=path: objects_of(plane, path, job["id"]))
                objects.append(_as_manifest(kind, found))
            await set_status(plane, objects[0], running())
            await api.job_where(job, lambda status: status["state"] == "running")
            return {"objects": objects, **await _answers(api)}


async def _answers(api):
    listed = (await api.json("GET", "/v1/jobs"))["items"]
    return {
        "list": listed,
        "events": await api.events("/v1/events", await api.last_event_id()),
        "jobs": {job["name"]: await _answers_about(api, job) for job in listed},
    }


async def _answers_about(api, job):
    path, batch = f"/v1/jobs/{job['id']}", f"/batches/{job['number']}/state"
    is_batch = await api.status("GET", batch) == 200
    return {
        "status": await api.json("GET", path),
        "config": await api.json("GET", f"{path}/config"),
        "log": (await api.read("GET", f"{path}/logs")).decode(),
        "batch": await api.json("GET", batch) if is_batch else None,
    }


def _has_executors(status):
    return status["executors"] and status["executors"]["running"] == status["executors"]["wanted"]


async def _upload(api, folder):
    archive = (folder / "bundle.tar.gz").read_bytes()
    digest = hashlib.sha256(archive).hexdigest()
    await api.read("PUT", f"/v1/bundles/{digest}", data=archive)
    return digest


def _bundle():
    source, archive = b"print('hello')\n", io.BytesIO()
    (member := tarfile.TarInfo("job.py")).size = len(source)
    with tarfile.open(fileobj=archive, mode="w") as tar:
        tar.addfile(member, io.BytesIO(source))
    return gzip.compress(archive.getvalue(), mtime=0)


def _as_manifest(kind, found):
    """Drop the status and the metadata that belong to the API server which held the object."""
    kept = found["metadata"].keys() & {"name", "namespace", "labels", "annotations"}
    metadata = {key: found["metadata"][key] for key in sorted(kept)}
    content = {key: value for key, value in found.items() if key != "status"}
    return content | {"apiVersion": "v1", "kind": kind, "metadata": metadata}


async def _run(*arguments):
    result = await berth(*arguments)
    assert result.status == 0, result.err
    return result.out.strip()


def _dump(bin_dir, url):
    """Return plain SQL, without the commands that only psql knows."""
    command = bin_dir / "pg_dump", "--inserts", "--no-owner", "--no-privileges", url
    return re.sub(rb"(?m)^\\(un)?restrict .*\n", b"", subprocess.check_output(command))


def _compress(database, target):
    assert not database.with_name("berth.db-wal").exists(), "The file lacks the last writes."
    target.write_bytes(gzip.compress(database.read_bytes(), mtime=0))


def _save(file, content):
    file.write_text(json.dumps(content, indent=1, ensure_ascii=False) + "\n")
