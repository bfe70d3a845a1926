"""A small disk that really fills up: a tmpfs in a mount namespace, which needs no root."""

import contextlib
import errno
import subprocess
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Disk:
    path: Path  # As a command sees it that runs under `entering`.
    _holder: int

    @property
    def entering(self):
        return "nsenter", f"--target={self._holder}", "-U", "-m", "--preserve-credentials", "-w"

    @property
    def _filler(self):
        return Path(f"/proc/{self._holder}/root{self.path}/filler")

    def fill(self, *, leaving=0):
        """Take all the free space but so many bytes, as another program might."""
        with self._filler.open("ab", buffering=0) as file:
            try:
                while True:
                    file.write(bytes(2**20))
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise
            file.truncate(file.tell() - leaving)

    def free(self):
        self._filler.unlink()


@contextlib.contextmanager
def small_disk(path, mebibytes):
    path.mkdir()
    script = f'mount -t tmpfs -o size={mebibytes}m tmpfs "$0" && echo mounted && exec cat'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"mounted\n"
        yield Disk(path, holder.pid)
