"""Real PostgreSQL: in a container where there is a Docker engine, or else installed."""

import asyncio
import contextlib
import functools
import os
import secrets
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import asyncpg

from tests.support import programs
from tests.support.ports import reserve_port

# A server refuses to run as root. In a user namespace it isn't, and can still read its own files.
NOT_AS_ROOT = "unshare", "--map-user=1000", "--map-group=1000"


class Postgres:
    """One that a test may stop and start. Every method blocks."""

    def __init__(self, folder, *, standby_of=None, disk=None):
        """With a `disk`, its tables are there, and its write-ahead log is not."""
        self._folder, self._port = folder, reserve_port()
        self._data, self._entering = (disk.path, disk.entering) if disk else (folder, ())
        self.address = f"127.0.0.1:{self._port}"
        self.url = f"postgresql://berth@{self.address}/postgres"
        if standby_of:
            source = f"--dbname={standby_of.url}"
            self._run("pg_basebackup", source, "-R", "--checkpoint=fast", "--no-sync")
        else:
            plain = "--auth=trust", "--username=berth", "--encoding=UTF8", "--no-locale"
            self._run("initdb", *plain, "--no-sync", f"--waldir={folder / 'wal'}")

    def start(self):
        options = f"-h 127.0.0.1 -p {self._port} -k ''"
        self._run("pg_ctl", "start", "--wait", "--options", options, "--log", self._folder / "log")

    def crash(self):
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def promote(self):
        self._run("pg_ctl", "promote", "--wait")

    def _run(self, program, *arguments):
        under = (*self._entering, *NOT_AS_ROOT) if self._entering else unprivileged()
        run_tool(program, "--pgdata", self._data / "data", *arguments, under=under)


def unprivileged():
    return NOT_AS_ROOT if os.geteuid() == 0 else ()


@functools.cache
def _programs():
    with ThreadPoolExecutor(1) as thread:  # The caller's own thread may be running a loop.
        return thread.submit(asyncio.run, programs.install("postgresql")).result()


def run_tool(program, *arguments, under=()):
    """Run one of PostgreSQL's programs, and return what it prints."""
    command = [*under, _programs() / program, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def psql(url, *statements):
    """Run each statement in a transaction of its own, with no help from the event loop."""
    return run_tool("psql", "-XAtq", url, *(f"--command={each}" for each in statements))


@contextlib.contextmanager
def own_postgres(**options):
    with tempfile.TemporaryDirectory(prefix="berth-") as folder:
        server = Postgres(Path(folder), **options)
        server.start()
        try:
            yield server
        finally:
            with contextlib.suppress(AssertionError):
                server.crash()


@contextlib.contextmanager
def any_postgres():
    if (
        shutil.which("docker")
        and not subprocess.run(["docker", "info"], capture_output=True, check=False).returncode
    ):
        from testcontainers.community.postgres import PostgresContainer

        with PostgresContainer("postgres:18", driver=None) as container:
            yield container.get_connection_url()
    else:
        with own_postgres() as server:
            yield server.url


async def new_database(server_url):
    name, connection = f"test_{secrets.token_hex(4)}", await asyncpg.connect(server_url)
    try:
        await connection.execute(f"CREATE DATABASE {name}")
    finally:
        await connection.close()
    return f"{server_url.rpartition('/')[0]}/{name}"
