"""Reads files again and again, and tells when a change to them is complete.

Contents are compared, and each file is opened afresh by its path. So a write in place, a rename and
the swap of a symbolic link, by which a kubelet updates a volume, all look alike.
"""

from __future__ import annotations

import contextlib
import stat
from collections.abc import Iterable, Mapping
from pathlib import Path

from orchestrator.errors import Fault, InvalidInput
from orchestrator.spec.read.documents import read_file

STABLE_POLLS = 3  # So many in a row must find the same contents.

# Each file's bytes, or why it cannot be read.
Contents = Mapping[Path, bytes | Fault]


def is_stream(path: Path) -> bool:
    """Tell whether it is a pipe or a device, for which a second read finds nothing, or blocks."""
    with contextlib.suppress(OSError):
        mode = path.stat().st_mode
        return not (stat.S_ISREG(mode) or stat.S_ISDIR(mode))
    return False


def read_files(paths: Iterable[Path]) -> Contents:
    return {path: _read(path) for path in paths}


def refuse_streams(paths: Iterable[Path]) -> None:
    if faults := [_stream_fault(path) for path in paths if is_stream(path)]:
        raise InvalidInput(faults)


def _read(path: Path) -> bytes | Fault:
    try:
        refuse_streams([path])
        return read_file(path)
    except InvalidInput as error:
        return error.faults[0]


def _stream_fault(path: Path) -> Fault:
    problem = "This is a pipe or a device, which a running server cannot read."
    return Fault((), problem, "Give a regular file, or restart the server.", str(path))


class ChangeDetector:
    """Decides, from one poll after another, when files have changed and their writer is done."""

    def __init__(self, loaded: Contents) -> None:
        self._handled = self._latest = loaded
        self._polls = 0  # That have found `_latest`.

    def has_settled_on(self, contents: Contents) -> bool:
        """Take a poll's result, and tell whether it is both stable and yet to be handled."""
        self._polls = self._polls + 1 if contents == self._latest else 1
        self._latest = contents
        # It is no change if a file is merely not among them any more.
        is_new = any(self._handled.get(path) != content for path, content in contents.items())
        return is_new and self._polls >= STABLE_POLLS

    def mark_handled(self, contents: Contents) -> None:
        self._handled = contents
