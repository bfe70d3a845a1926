"""Bearer tokens, of which only hashes are stored.

Each server caches all of them for a moment, so a wrong guess costs no query of its own. A change
waits out that moment before it returns, so by then it holds on every server.
"""

from __future__ import annotations

import asyncio
import hashlib
import secrets
from datetime import datetime

import sqlalchemy as sa

from orchestrator.access.identity import Grant, Token
from orchestrator.caching import SingleFlightCache
from orchestrator.clock import Clock
from orchestrator.errors import Conflict, NotFound
from orchestrator.store.database import Database
from orchestrator.store.schema import tokens

_BY_HASH = sa.select(tokens.c.details).where(tokens.c.hash == sa.bindparam("hash"))
_ALL = sa.select(tokens.c.hash, tokens.c.details)
_ALL_BY_ID = sa.select(tokens.c.id, tokens.c.hash, tokens.c.details)
_REWRITE = tokens.update().where(tokens.c.id == sa.bindparam("of"))
_CACHE_SECONDS = 0.2


class TokenStore:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database, self._clock = database, clock
        self._recent = SingleFlightCache(_CACHE_SECONDS)

    async def create(self, grant: Grant, expires_at: datetime | None = None) -> tuple[Token, str]:
        """Create a token, and return it with its secret, which cannot be read again."""
        token_id, now = f"t{secrets.token_hex(5)}", self._clock.now()
        token = Token(id=token_id, created_at=now, expires_at=expires_at, **dict(grant))
        secret = new_secret()
        await self._database.write(tokens.insert(), **_row(token, secret))
        await asyncio.sleep(_CACHE_SECONDS)
        return token, secret

    async def put(self, token_id: str, grant: Grant, secret: str) -> Token:
        """Give the id this secret, in place of any other. If it has it already, nothing changes.

        So replicas may race here, and a token that was revoked stays so until its secret is new.
        """
        row = _row(Token(id=token_id, created_at=self._clock.now(), **dict(grant)), secret)
        replaced = tokens.delete().where(tokens.c.id == token_id, tokens.c.hash != row["hash"])
        async with self._database.writing() as transaction:
            await transaction.run(replaced)
            await transaction.run(self._database.insert_new(tokens), **row)
            found = await transaction.run(_BY_HASH, hash=row["hash"])
            if not found or (token := Token.model_validate_json(found[0][0])).id != token_id:
                message = f"The secret of {token_id} clashes with another token's."
                raise Conflict(message, remedy="Give each its own, the same on every replica.")
        await asyncio.sleep(_CACHE_SECONDS)
        return token

    async def find(self, secret: str) -> Token | None:
        """Return the token that has this secret, unless it is revoked. It may have expired."""
        if details := (await self._details_by_hash()).get(_hash(secret)):
            token = Token.model_validate_json(details)
            return None if token.revoked_at else token
        return None

    async def find_with_key(self, token_id: str) -> tuple[Token, bytes] | None:
        """Return the token of this id, unless it is revoked, and a key to sign with for it.

        The key is the same on every server, and changes with the token's secret.
        """

        async def read() -> dict[str, tuple[str, str]]:
            return {row[0]: (row[1], row[2]) for row in await self._database.rows(_ALL_BY_ID)}

        if found := (await self._recent.get("by id", read)).get(token_id):
            token = Token.model_validate_json(found[1])
            return None if token.revoked_at else (token, found[0].encode())
        return None

    async def exist(self) -> bool:
        """Tell whether there are tokens. Revoked ones count, so revoking the last opens nothing."""
        return bool(await self._details_by_hash())

    async def all(self) -> list[Token]:
        found = await self._database.rows(sa.select(tokens.c.details))
        listed = (Token.model_validate_json(details) for (details,) in found)
        return sorted(listed, key=lambda token: token.created_at)

    async def revoke(self, name: str) -> list[Token]:
        """Revoke the token with this id or secret, or all the tokens of the user of this name."""
        own = await self.find(name)
        chosen = [each for each in await self.all() if name in (each.id, each.user) or each == own]
        if not chosen:
            raise NotFound("There is no such token or user.", remedy="See `berth token list`.")
        revoked = [
            each.model_copy(update={"revoked_at": each.revoked_at or self._clock.now()})
            for each in chosen
        ]
        changed = [{"of": token.id, "details": token.model_dump_json()} for token in revoked]
        async with self._database.writing() as transaction:
            await transaction.run_for_each(_REWRITE, changed)
        await asyncio.sleep(_CACHE_SECONDS)
        return revoked

    async def _details_by_hash(self) -> dict[str, str]:
        async def read() -> dict[str, str]:
            return {row[0]: row[1] for row in await self._database.rows(_ALL)}

        return await self._recent.get(None, read)


def new_secret() -> str:
    return f"berth_{secrets.token_urlsafe(32)}"


def _row(token: Token, secret: str) -> dict[str, str]:
    return {"id": token.id, "hash": _hash(secret), "details": token.model_dump_json()}


def _hash(secret: str) -> str:
    """Hash a secret. It is long and random, so a slow hash would add no protection."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
