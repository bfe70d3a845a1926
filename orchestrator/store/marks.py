"""A file outside the database that says how far the database has come, to show a restore by."""

from __future__ import annotations

import hashlib
import os
import re
from pathlib import Path
from typing import NamedTuple

_CREDENTIALS = re.compile(r"(?<=://)[^/]*@|password=[^&]*")


class Position(NamedTuple):
    """How far a database has come. Later ones are greater."""

    last_event: int = 0
    last_job: int = 0


class Mark:
    """The mark of the database at one address. Every method blocks."""

    def __init__(self, data_dir: Path, url: str) -> None:
        address = _CREDENTIALS.sub("", url).encode(errors="replace")
        self.path = data_dir / f"{hashlib.sha256(address).hexdigest()[:16]}.mark"

    def read(self) -> Position:
        try:
            return Position(*map(int, self.path.read_text().split()[:2]))
        except (OSError, ValueError):
            return Position()

    def write(self, position: Position) -> None:
        """Overwrite it in place, which works on a full disk too."""
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with os.fdopen(os.open(self.path, os.O_WRONLY | os.O_CREAT, 0o600), "w") as file:
            file.write(f"{position.last_event:20} {position.last_job:20}\n")
