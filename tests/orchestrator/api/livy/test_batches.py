import asyncio
import base64
import contextlib
import json
import random
import tracemalloc
import urllib.request
from dataclasses import dataclass

import aiohttp
import pytest

from orchestrator import Reason
from orchestrator.api.livy import views
from orchestrator.api.livy.output import LONGEST_LINE, Output
from orchestrator.store import Store
from orchestrator.store.logs import LogChunk
from tests.support.clocks import now
from tests.support.commands import berth
from tests.support.servers import reaches
from tests.support.specs import MAIN, record_of

FAILURE = Reason("out_of_memory", "It died.\nIts last lines:\nboom", "Raise `driver.memory`.")


@dataclass
class Livy:
    """Speaks as Livy's clients do. `status` is that of the last answer."""

    url: str
    password: str | None = None
    status: int = 0

    async def call(self, method, path="", body=None, **query):
        secret = base64.b64encode(f"anyone:{self.password}".encode()).decode()
        headers = {"Authorization": f"Basic {secret}"} if self.password else {}
        query = {name.rstrip("_"): value for name, value in query.items()}
        url = f"{self.url}/batches{path}"
        async with aiohttp.request(method, url, json=body, params=query, headers=headers) as answer:
            self.status = answer.status
            return await answer.json()

    async def get(self, path="", **query):
        return await self.call("GET", path, **query)

    async def post(self, **fields):
        return await self.call("POST", body={"file": MAIN, **fields})

    async def status_of(self, *request):
        await self.call(*request)
        return self.status


async def save(store, job, pieces, offset=0):
    chunks = [LogChunk(offset := offset + len(data), 1, "c", data) for data in pieces]
    await asyncio.gather(*(store.logs.append(job, chunk) for chunk in chunks))


async def test_a_batch_is_a_job(simulated):
    async with simulated() as client:
        livy = Livy(client.server)
        batch = await livy.post(name="etl", proxyUser="alice", conf={"spark.master": "yarn"})
        assert (livy.status, batch["id"], batch["state"]) == (201, 1, "starting")
        job = await client.wait(batch["appId"])
        (warning,) = job.warnings
        assert warning.startswith("conf.spark.master: ")
        shown = await livy.get("/1")
        assert shown.pop("log")[:3] == [
            f"berth: Job {job.id}: succeeded.",
            f"berth: Warning: {warning}",
            "Simulated: no Spark ran.",
        ]
        log_url = f"{client.server}/v1/jobs/{job.id}/logs"
        assert shown == {
            "id": 1,
            "name": "etl",
            "owner": None,
            "proxyUser": "alice",
            "state": "success",
            "appId": job.id,
            "appInfo": {"driverLogUrl": log_url, "sparkUiUrl": None},
        }
        assert await livy.get("/etl/state") == {"id": 1, "state": "success"}
        assert (await livy.call("POST", "/", {"file": MAIN}, doAs="bob"))["proxyUser"] == "bob"


async def test_delete_stops_a_batch_and_hides_it_from_livy_alone(simulated, database):
    async with simulated(job_seconds=600, database=database) as client:
        livy = Livy(client.server)
        older, batch = await livy.post(name="50%_é"), await livy.post(name="50%_é")
        await reaches(client, batch["appId"], "running")
        assert await livy.call("DELETE", "/50%25_é") == {"msg": "deleted"}
        assert (await client.get(batch["appId"])).state == "cancelled"
        for request in ("GET /2", "GET /2/state", "GET /2/log", "DELETE /2", "GET /3", "GET /50"):
            assert await livy.status_of(*request.split()) == 404
        listed = await livy.get()
        assert (listed["total"], [each["id"] for each in listed["sessions"]]) == (1, [1])
        await client.cancel(older["appId"])
        assert await livy.get("/50%25_é/state") == {"id": 1, "state": "killed"}


async def test_a_key_keeps_a_retried_task_from_running_twice(simulated):
    fields = {"queue": "yarn", "conf": {"berth.idempotencyKey": "dag/task", "spark.master": "yarn"}}
    async with simulated() as client:
        livy = Livy(client.server)
        batches = await asyncio.gather(*(livy.post(**fields) for _ in range(5)))
        job = await client.wait(batches[0]["appId"])
        await livy.call("DELETE", "/1")
        again = await livy.post(**fields)
        assert (livy.status, {each["id"] for each in (*batches, again)}) == (201, {1})
        assert (await livy.get("/1/state"))["state"] == "success"
        assert len(job.warnings) == 2
        assert [each.warnings async for each in client.jobs()] == [job.warnings]
        refusal = await livy.post(args=["other"], **fields)
        assert (livy.status, job.id in refusal["msg"]) == (409, True)


async def test_a_retry_key_of_any_text_runs_a_killed_batch_again(simulated):
    conf = {"berth.retryKey": "données " * 100}
    async with simulated(job_seconds=10**6) as client:
        livy = Livy(client.server)
        assert [(await livy.post(conf=conf))["id"] for _ in range(2)] == [1, 1]
        await livy.call("DELETE", "/1")
        assert [(await livy.post(conf=conf))["id"] for _ in range(2)] == [2, 2]
        refusal = await livy.post(conf={"berth.retrykey": "a"})
        assert "`berth.retryKey`" in refusal["remedy"]


@pytest.mark.parametrize(
    ("fields", "code", "words"),
    [
        ({"kind": "pyspark"}, "invalid_input", "kind: There is no such field. Use one of"),
        ({"driverMemory": "100m"}, "invalid_input", "driverMemory: "),
        ({"conf": {"spark.task.cpus": 2}}, "invalid_input", "Raise `executorCores`."),
        ({"executorMemory": "100g"}, "no_place", "set:\n  executorMemory: "),
    ],
)
async def test_a_refusal_is_a_400_in_livys_words(simulated, fields, code, words):
    async with simulated() as client:
        problem = await Livy(client.server).post(**fields)
    assert (problem["status"], problem["code"]) == (400, code)
    assert words in problem["msg"]
    assert problem["remedy"] in problem["msg"]


async def test_the_list_pages_by_place(simulated, database):
    async with Store.open(database) as store:
        records = (record_of(f"j{number}", state="succeeded") for number in range(250))
        await asyncio.gather(*(store.enqueue_job(record, "{}") for record in records))
    async with simulated(database=database) as client:
        livy = Livy(client.server)
        for query, first, end in [
            ({}, 150, 250),
            ({"size": 2}, 0, 2),
            ({"from": 3, "size": 205}, 3, 208),
            ({"from": 249}, 249, 250),
            ({"from": 999}, 999, 999),
            ({"size": 0}, 0, 0),
        ]:
            page = await livy.get(**query)
            assert (page["from"], page["total"]) == (first, 250)
            assert [each["id"] - 1 for each in page["sessions"]] == list(range(first, end))
        assert "size: " in (await livy.get(size="all"))["msg"]


async def test_a_log_pages_by_line_however_it_was_cut(simulated, database):
    chance = random.Random(0)
    output = [f"{n} " + "é" * chance.choice([0, 3, 5000]) if n % 7 else "" for n in range(150)]
    data = "\n".join(output).encode()
    cuts = [0, *sorted(chance.sample(range(1, len(data)), 120)), len(data)]
    async with Store.open(database) as store:
        job = await store.enqueue_job(record_of(state="failed", reason=FAILURE), "{}")
        await save(store, job, map(data.__getitem__, map(slice, cuts, cuts[1:])))
    lines = [
        "berth: Job j1: failed. out_of_memory: It died. Remedy: Raise `driverMemory`.",
        *output,
        *("berth: out_of_memory: It died.", "berth: Its last lines:", "berth: boom"),
        "berth: Remedy: Raise `driverMemory`.",
    ]
    async with simulated(database=database) as client:
        livy = Livy(client.server)
        assert await livy.get("/1/log") == {"id": 1, "from": 55, "total": 155, "log": lines[55:]}
        assert (await livy.get("/1/log", size=-1))["log"] == lines
        assert (await livy.get("/1"))["log"] == lines[-10:]
        for first in range(158):
            size = chance.choice([0, 1, 1, 2, 30])
            page = await livy.get("/1/log", from_=first, size=size)
            assert page["log"] == lines[first : first + size]


async def test_lines_keep_their_numbers_as_a_log_grows_until_its_start_is_dropped(store):
    job, output = await store.enqueue_job(record_of(), "{}"), Output(store)

    async def read(is_whole=False):
        index = await output.index(job)
        count = await index.count(is_whole=is_whole)
        return [line async for some in index.lines(0, count) for line in some]

    assert await read() == []
    await save(store, job, [b"one\r\n", b"tw"])
    assert await read() == await output.last(job, 10) == ["one"]
    await save(store, job, [b"o\n\xff"], offset=7)
    assert await read(is_whole=True) == ["one", "two", "\ufffd"]
    await store.logs.delete_before(job, 5)
    assert await read() == ["two"]


async def test_a_huge_log_is_never_in_memory_whole(simulated, tmp_path):
    database, piece = f"sqlite:///{tmp_path}/berth.db", (b"x" * 1023 + b"\n") * 64
    async with Store.open(database) as store:
        job = await store.enqueue_job(record_of(state="succeeded"), "{}")
        await save(store, job, [piece] * 320 + [b"y" * 2**16] * 320)
    async with simulated(database=database) as client:
        url, size = f"{client.server}/batches/1/log", 0
        tracemalloc.start()
        try:
            async with aiohttp.request("GET", url, params={"size": -1}) as answer:
                async for data in answer.content.iter_any():
                    size += len(data)
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
        (last,) = (await Livy(client.server).get("/1/log", size=1))["log"]
    assert peak < 12 * 2**20 < size
    assert last.startswith("y" * LONGEST_LINE + " [Cut short")


async def test_a_waiting_batch_says_why(simulated):
    async with simulated(job_seconds=600) as client:
        livy = Livy(client.server)
        big = {"executorCores": 8, "numExecutors": 1}
        await reaches(client, (await livy.post(**big))["appId"], "running")
        async with contextlib.aclosing(client.events((await livy.post(**big))["appId"])) as events:
            reason = await anext(event.reason async for event in events if event.reason)
        (line,) = (await livy.get("/2/log"))["log"]
    assert f"queued. {reason.code}: " in line
    assert "Remedy: " in line


def test_a_retry_does_not_take_a_batch_back():
    attempt = {"number": 1, "name": "a", "namespace": "n", "state": "failed", "created_at": now()}
    attempt |= {"backend": "local", "plan_digest": "", "instances": 1}
    assert views.state_of(record_of(attempts=[attempt])) == "starting"
    assert views.state_of(record_of(attempts=[attempt | {"started_at": now()}])) == "running"


async def test_a_token_is_a_password_and_its_limits_hold(simulated, tmp_path):
    async with simulated(job_seconds=600, queues={"etl": {}}) as client:
        grants = [["etl", "--queue=etl"], ["ads"], ["wall", "--role=viewer"]]
        create = "token", "create", "--data-dir", tmp_path / "data"
        made = await asyncio.gather(*(berth(*create, *grant) for grant in grants))
        etl, ads, wall = (Livy(client.server, each.out.strip()) for each in made)
        assert (await etl.post(name="same"))["owner"] == "etl"
        await ads.post(name="same")
        assert [(await each.get("/same"))["id"] for each in (etl, ads, wall)] == [1, 2, 2]
        assert [bool(each["log"]) for each in (await etl.get())["sessions"]] == [True, False]
        for livy in (ads, wall):
            assert await livy.status_of("GET", "/1/state") == 200
            assert await livy.status_of("GET", "/1/log") == 403
            assert await livy.status_of("DELETE", "/1") == 403
        host_path = "spark.kubernetes.driver.volumes.hostPath.root"
        for livy, fields in [
            (wall, {}),
            (etl, {"queue": "root.default"}),
            (etl, {"conf": {"spark.kubernetes.namespace": "kube-system"}}),
            (etl, {"conf": {"spark.yarn.keytab": "/etc/a.keytab", "spark.yarn.principal": "a"}}),
            (etl, {"conf": {f"{host_path}.mount.path": "/a", f"{host_path}.options.path": "/"}}),
        ]:
            assert (await livy.post(**fields))["status"] == 403
        assert "token" in (await Livy(client.server, "wrong").get())["msg"]

        # Like Java's clients, this one sends its password only once it is challenged.
        passwords = urllib.request.HTTPPasswordMgrWithDefaultRealm()
        passwords.add_password(None, client.server, "etl", etl.password)
        opener = urllib.request.build_opener(urllib.request.HTTPBasicAuthHandler(passwords))
        with await asyncio.to_thread(opener.open, f"{client.server}/batches/1") as answer:
            assert json.load(answer)["owner"] == "etl"


async def test_a_batch_is_bound_by_its_queues_max_priority(simulated):
    async with simulated(queues={"default": {"maxPriority": 5}}) as client:
        refusal = await (livy := Livy(client.server)).post(conf={"berth.priority": "6"})
        assert (livy.status, "maxPriority" in str(refusal)) == (400, True)
