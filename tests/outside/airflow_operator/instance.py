"""A real Airflow: an API server, a scheduler with its LocalExecutor, and triggerers."""

import asyncio
import contextlib
import json
import os
import re
import secrets
import subprocess
from dataclasses import dataclass
from urllib.parse import quote

import aiohttp
import psutil

from tests.support.ports import reserve_port
from tests.support.postgres import psql

WAIT_SECONDS = 300  # All the cases share two cores, so any one step may wait for all the others.


async def until(probe, what):
    """Return the probe's first true answer. It asks seldom, to leave Airflow the cores."""
    try:
        async with asyncio.timeout(WAIT_SECONDS):
            while not (answer := await probe()):  # noqa: ASYNC110
                await asyncio.sleep(0.5)
    except TimeoutError:
        raise AssertionError(f"Gave up waiting for {what}.") from None
    return answer


class Airflow:
    def __init__(self, python, home, site, database):
        self.python, self.home, self._database, port = python, home, database, reserve_port()
        self.url = f"http://127.0.0.1:{port}"
        settings = {
            "api": {"host": "127.0.0.1", "port": port, "base_url": self.url},
            "api_auth": {"jwt_secret": secrets.token_hex(32)},
            "core": {
                "fernet_key": "",  # So that a test can read what a trigger stores.
                "load_examples": False,
                "dags_are_paused_at_creation": False,
                "simple_auth_manager_all_admins": True,
                "parallelism": 12,
                "dagbag_import_timeout": WAIT_SECONDS,
                "hostname_callable": "socket.gethostname",
            },
            "database": {"sql_alchemy_conn": database.replace("://", "+psycopg2://", 1)},
            "scheduler": {"use_job_schedule": False, "trigger_timeout_check_interval": 1},
            "workers": {"min_heartbeat_interval": 2, "execution_api_timeout": WAIT_SECONDS},
        }
        self._env = {k: v for k, v in os.environ.items() if not k.startswith(("AIRFLOW", "BERTH"))}
        self._env |= {"AIRFLOW_HOME": str(home), "PYTHONPATH": str(site)}
        self._env |= {
            f"AIRFLOW__{section}__{name}".upper(): str(value)
            for section, values in settings.items()
            for name, value in values.items()
        }

    async def run(self, *arguments, **env):
        """Run Python with Airflow's settings, and return its output."""
        process = await self._start(*arguments, stdout=subprocess.PIPE, **env)
        output = (await process.communicate())[0].decode()
        assert process.returncode == 0, output
        return output

    @contextlib.asynccontextmanager
    async def component(self, *command, **env):
        """Run a part of Airflow, and stop it with SIGTERM."""
        with (self.home / f"{command[0]}.out").open("a") as output:
            process = await self._start("-m", "airflow", *command, stdout=output, **env)
        try:
            yield process
        finally:
            started = []
            with contextlib.suppress(psutil.NoSuchProcess, ProcessLookupError, TimeoutError):
                started = [psutil.Process(process.pid)]
                started += started[0].children(recursive=True)
                process.terminate()
                await asyncio.wait_for(process.wait(), 20)
            for each in started:
                with contextlib.suppress(psutil.NoSuchProcess):
                    each.kill()
            await process.wait()

    @contextlib.asynccontextmanager
    async def serving(self):
        await self.run("-m", "airflow", "db", "migrate")
        async with contextlib.AsyncExitStack() as stack:
            start = stack.enter_async_context
            self._http = await start(aiohttp.ClientSession(self.url))
            api = await start(self.component("api-server"))
            self._scheduler = await start(self.component("scheduler", "--skip-serve-logs"))
            await start(self.component("triggerer", "--skip-serve-logs"))
            await self.run("-m", "airflow", "dags", "reserialize")

            async def answers():
                assert api.returncode is None, (self.home / "api-server.out").read_text()
                with contextlib.suppress(aiohttp.ClientConnectionError):
                    return await self.api("GET", "/importErrors")

            assert (await until(answers, "the API server"))["import_errors"] == []
            yield self

    async def api(self, method, path, body=None):
        prefix = "" if path.startswith("/ui/") else "/api/v2"
        # The server may close an idle connection just as it is used again.
        options = {"json": body, "headers": {"Connection": "close"}}
        async with self._http.request(method, prefix + path, **options) as response:
            assert response.ok, await response.text()
            return await response.json(content_type=None)

    async def sql(self, statement):
        return await asyncio.to_thread(psql, self._database, statement)

    async def trigger(self, dag_id, task_id="task", run_id="run"):
        """Start a run of a DAG, and return one of its tasks."""
        body = {"dag_run_id": run_id, "logical_date": "2026-01-31T00:00:00Z"}
        await self.api("POST", f"/dags/{dag_id}/dagRuns", body)
        return Task(self, dag_id, run_id, task_id)

    def worker(self, pid):
        """Return a task's process, which must be one that this Airflow has started."""
        workers = psutil.Process(self._scheduler.pid).children(recursive=True)
        (found,) = (each for each in workers if each.pid == pid)
        return found

    async def _start(self, *arguments, stdout, **env):
        return await asyncio.create_subprocess_exec(
            self.python,
            *arguments,
            cwd=self.home,
            env=self._env | env,
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=subprocess.STDOUT,
            start_new_session=True,  # Airflow signals its whole process group as it stops.
        )


@dataclass(frozen=True)
class Task:
    """A task instance, as a user of Airflow's API and logs sees it."""

    airflow: Airflow
    dag_id: str
    run_id: str
    task_id: str

    @property
    def run_path(self):
        return f"/dags/{self.dag_id}/dagRuns/{quote(self.run_id, safe='')}"

    @property
    def _log_folder(self):
        return self.airflow.home / "logs" / f"dag_id={self.dag_id}"

    async def api(self, method="GET", suffix="", body=None):
        path = f"{self.run_path}/taskInstances/{quote(self.task_id)}{suffix}"
        return await self.airflow.api(method, path, body)

    async def reaches(self, state, try_number=1):
        async def probe():
            now = await self.api()
            is_there = (now["state"], now["try_number"]) == (state, try_number)
            assert is_there or now["state"] not in ("success", "failed"), self.text()
            return is_there and now

        return await until(probe, f"{self.dag_id} to be {state} in try {try_number}")

    async def run_ends(self, wanted):
        """Wait for the DAG's run to end. Airflow loses a clear that comes just as it does."""

        async def probe():
            state = (await self.airflow.api("GET", self.run_path))["state"]
            return state in ("success", "failed") and state

        assert await until(probe, f"the run of {self.dag_id}") == wanted, self.text()

    async def has_deferred(self, times=1):
        """Wait until the scheduler has seen the DAG's workers exit after deferring.

        If a trigger fires before that, Airflow takes the exit for the resumed task's, and fails it.
        """
        pattern = rf"TaskInstance Finished: dag_id={self.dag_id},.* state=deferred,"

        async def probe():
            output = (self.airflow.home / "scheduler.out").read_text(errors="replace")
            return len(re.findall(pattern, output)) >= times

        await until(probe, f"{self.dag_id} to defer")

    async def xcom(self, key):
        return (await self.api("GET", f"/xcomEntries/{key}"))["value"]

    async def worker(self):
        return self.airflow.worker((await self.api())["pid"])

    async def clear(self):
        body = {"dag_run_id": self.run_id, "dry_run": False, "only_failed": False}
        await self.airflow.api("POST", f"/dags/{self.dag_id}/clearTaskInstances", body)

    async def mark(self, state):
        await self.api("PATCH", body={"new_state": state})

    def keep_trigger_logs(self):
        """Set the files aside, since a triggerer that gets a trigger back empties its own."""
        for file in list(self._log_folder.glob("**/*.trigger.*.log")):
            file.rename(f"{file}.kept")

    def log(self, try_number="*"):
        """Return the messages and errors of a try's workers and triggers, in the order of time."""
        files = self._log_folder.glob(f"**/attempt={try_number}.log*")
        lines = (line for file in files for line in file.read_bytes().split(b"\n")[:-1])
        records = sorted(map(json.loads, lines), key=lambda record: record["timestamp"])
        return [text for record in records for text in _texts_of(record)]

    def text(self, try_number="*"):
        return "\n".join(self.log(try_number))

    async def logs(self, text, try_number=1, times=1):
        """Wait until a try's log holds the text."""

        async def probe():
            return self.text(try_number).count(text) >= times

        try:
            await until(probe, repr(text))
        except AssertionError as error:
            raise AssertionError(f"{error}\n{self.text()}") from None


def _texts_of(record):
    yield str(record["event"])
    for error in record.get("error_detail") or ():
        yield f"{error['exc_type']}: {error['exc_value']}"
