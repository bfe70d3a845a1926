"""Gives a server its first tokens from files, where no one can run `berth token create`."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import Path

import structlog

from orchestrator.access.identity import AccessRole, Grant
from orchestrator.errors import InvalidInput
from orchestrator.spec.read.documents import read_file
from orchestrator.store import Store
from orchestrator.store.tokens import new_secret

_VARIABLE_BY_ROLE: Mapping[AccessRole, str] = {
    "admin": "BERTH_ADMIN_TOKEN_FILE",
    "viewer": "BERTH_VIEWER_TOKEN_FILE",
}
_MIN_LENGTH = 32  # Secrets are stored with a fast hash, so they must be too long to guess.
_SECRET = re.compile(rf"[!-~]{{{_MIN_LENGTH},}}")

log = structlog.get_logger()


async def register_token_files(database: str, environ: Mapping[str, str]) -> None:
    """Store the token in each file that the environment names, in place of the file's last one.

    A missing file is created with a new secret. A token that was revoked stays revoked.
    """
    files = {
        role: Path(environ[name]) for role, name in _VARIABLE_BY_ROLE.items() if environ.get(name)
    }
    if not (secrets := {role: _read_or_create_secret(file) for role, file in files.items()}):
        return
    async with Store.open(database, as_server=False) as store:
        for role, secret in secrets.items():
            token = await store.tokens.put(f"{role}-file", Grant(user=role, role=role), secret)
            if token.revoked_at:
                log.warning(f"The token in {files[role]} is revoked. Put a new one there.")


def _read_or_create_secret(file: Path) -> str:
    if not os.path.lexists(file):
        _write_new_secret(file)
    secret = read_file(file).decode("utf-8-sig", errors="replace").strip()
    if not _SECRET.fullmatch(secret):
        problem = (
            f"A token is one word of at least {_MIN_LENGTH} ASCII characters, and this is not."
        )
        raise InvalidInput.of(problem, "Use `openssl rand -hex 32`.", source=str(file))
    return secret


def _write_new_secret(file: Path) -> None:
    try:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        file.touch(mode=0o600)
        file.write_text(f"{new_secret()}\n")
    except OSError as error:
        problem = f"There is no such file, and Berth cannot create it: {error.strerror}."
        fix = "Put a token there, or name a path that Berth can write to."
        raise InvalidInput.of(problem, fix, source=str(file)) from None
    log.info(f"Berth wrote a new token to {file}.")
