import asyncio
import stat

import pytest
from structlog.testing import capture_logs

from orchestrator import InvalidInput
from orchestrator.cli.token_files import register_token_files
from orchestrator.errors import Conflict

FIRST, SECOND = "a1" * 16, "b2" * 16


@pytest.fixture
def start(database, tmp_path):
    """Register token files as a starting server does, with the given text in each role's file."""

    async def start(**texts):
        for role, text in texts.items():
            (tmp_path / role).write_text(text)
        environ = {f"BERTH_{role.upper()}_TOKEN_FILE": str(tmp_path / role) for role in texts}
        await register_token_files(database, environ)

    return start


async def test_each_file_gives_its_role_however_it_was_saved(start, store):
    await start(admin=f"\ufeff{FIRST}\r\n", viewer=f" {SECOND}")
    assert [(await store.tokens.find(each)).role for each in (FIRST, SECOND)] == ["admin", "viewer"]


async def test_replicas_that_start_together_make_one_token(start, store):
    await asyncio.gather(*(start(admin=FIRST) for _ in range(3)))
    assert [token.id for token in await store.tokens.all()] == ["admin-file"]


async def test_a_new_secret_replaces_the_old_one(start, store):
    await start(admin=FIRST)
    await start(admin=SECOND)
    assert await store.tokens.find(FIRST) is None
    assert await store.tokens.find(SECOND)


async def test_a_restart_does_not_undo_a_revocation(start, store):
    await start(admin=FIRST)
    await store.tokens.revoke("admin")
    with capture_logs() as said:
        await start(admin=FIRST)
    assert await store.tokens.find(FIRST) is None
    assert "is revoked" in said[0]["event"]


async def test_the_viewer_cannot_be_given_the_admins_secret(start, store):
    await start(admin=FIRST, viewer=SECOND)
    with pytest.raises(Conflict, match="viewer-file"):
        await start(admin=FIRST, viewer=FIRST)
    assert (await store.tokens.find(SECOND)).role == "viewer"


async def test_a_missing_file_is_created_once_and_only_its_owner_may_read_it(
    database, store, tmp_path
):
    file = tmp_path / "new" / "token"
    with capture_logs() as said:
        for _ in range(2):
            await register_token_files(database, {"BERTH_ADMIN_TOKEN_FILE": str(file)})
    assert (await store.tokens.find(file.read_text().strip())).role == "admin"
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert [each["event"] for each in said] == [f"Berth wrote a new token to {file}."]


@pytest.mark.parametrize("text", ["", "hunter2", f"{FIRST}\n{SECOND}", f"{FIRST}é"])
async def test_an_invalid_token_is_refused_and_not_shown(text, tmp_path):
    (file := tmp_path / "token").write_text(text)
    with pytest.raises(InvalidInput, match="at least 32") as refusal:
        await register_token_files("sqlite:///unused", {"BERTH_ADMIN_TOKEN_FILE": str(file)})
    assert not text or text not in str(refusal.value)


async def test_a_file_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "plain").touch()
    environ = {"BERTH_ADMIN_TOKEN_FILE": str(tmp_path / "plain" / "token")}
    with pytest.raises(InvalidInput, match=r"plain/token.*cannot create it"):
        await register_token_files("sqlite:///unused", environ)
