"""A real PgBouncer: the machine's own, or else Debian's, unpacked under `.tools` with no root.

conda-forge has none. `python -m tests.support.pgbouncer` only installs it.
"""

import contextlib
import fcntl
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

from tests.support.ports import reserve_port
from tests.support.postgres import unprivileged
from tests.support.programs import TOOLS

_PREFIX = TOOLS / "pgbouncer"


def install():
    if own := shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin"):
        return own
    assert shutil.which("apt-get"), "Install PgBouncer, and put it on PATH."
    TOOLS.mkdir(exist_ok=True)
    with (TOOLS / "pgbouncer.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Test workers race to get here.
        if not _PREFIX.exists():
            print("==> Installing into .tools/pgbouncer, with apt-get download", file=sys.stderr)
            with tempfile.TemporaryDirectory(dir=TOOLS) as folder:
                _unpack(Path(folder)).rename(_PREFIX)
    return _PREFIX / "usr/sbin/pgbouncer"


def _unpack(folder):
    def run(*command):
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    (folder / "lists/partial").mkdir(parents=True)  # The machine's own may be missing or old.
    own_lists = f"-oDir::State::Lists={folder}/lists", f"-oDir::Cache={folder}"
    run("apt-get", *own_lists, "update")
    needs = run("apt-cache", *own_lists, "depends", "pgbouncer")
    libraries = re.findall(r"Depends: (lib(?:c-?ares|event)\S*)", needs)
    run("apt-get", *own_lists, "download", "pgbouncer", *libraries)
    for package in folder.glob("*.deb"):
        run("dpkg", "--extract", package, "root")
    return folder / "root"


@contextlib.contextmanager
def pgbouncer(database_url, mode):
    """Yield the URL of that database through a PgBouncer that has its defaults, but for `mode`."""
    program, server, port = install(), urlsplit(database_url), reserve_port()
    libraries = os.pathsep.join(map(str, _PREFIX.glob("usr/lib/*-linux-*")))
    with tempfile.TemporaryDirectory(prefix="berth-") as folder:
        Path(folder, "users").write_text(f'"{server.username}" "{server.password or ""}"\n')
        Path(folder, "ini").write_text(
            f"[databases]\n* = host={server.hostname} port={server.port}\n"
            f"[pgbouncer]\npool_mode = {mode}\nauth_type = trust\nauth_file = users\n"
            f"listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "log_connections = 0\nlog_disconnections = 0\n"
        )
        with subprocess.Popen(
            [*unprivileged(), program, "ini"],
            cwd=folder,
            env=os.environ | {"LD_LIBRARY_PATH": libraries},
            stderr=subprocess.PIPE,
            text=True,
        ) as process:
            try:
                assert any("process up" in line for line in process.stderr), "it did not start"
                yield f"postgresql://{server.username}@127.0.0.1:{port}{server.path}"
            finally:
                process.kill()


if __name__ == "__main__":
    install()
