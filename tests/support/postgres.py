"""Real PostgreSQL: in a container where there is a Docker engine, or else installed."""

import asyncio
import contextlib
import os
import secrets
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import asyncpg

from tests.support import programs
from tests.support.servers import free_ports


class Postgres:
    """One that a test may stop and start. Every method blocks."""

    def __init__(self, folder):
        with ThreadPoolExecutor(1) as thread:  # The caller's own thread may be running a loop.
            self._bin = thread.submit(asyncio.run, programs.install("postgresql")).result()
        self._folder, (self._port,) = folder, free_ports(1)
        self.url = f"postgresql://berth@127.0.0.1:{self._port}/postgres"
        self._run(
            "initdb",
            "--auth=trust",
            "--username=berth",
            "--no-sync",
            "--encoding=UTF8",
            "--no-locale",
        )

    def start(self):
        options = f"-h 127.0.0.1 -p {self._port} -k ''"
        self._run("pg_ctl", "start", "--wait", "--options", options, "--log", self._folder / "log")

    def crash(self):
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def _run(self, program, *arguments):
        # It refuses to run as root. In a user namespace it isn't, and can still read its own files.
        unprivileged = (
            ("unshare", "--map-user=1000", "--map-group=1000") if os.geteuid() == 0 else ()
        )
        command = [
            *unprivileged,
            self._bin / program,
            "--pgdata",
            self._folder / "data",
            *arguments,
        ]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr


@contextlib.contextmanager
def own_postgres():
    with tempfile.TemporaryDirectory(prefix="berth-") as folder:
        server = Postgres(Path(folder))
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
