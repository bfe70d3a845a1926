"""Bearer tokens. Only their hashes are stored."""

from __future__ import annotations

import asyncio
import hashlib
import secrets

import sqlalchemy as sa

from orchestrator.access.identity import Grant, Token
from orchestrator.errors import Conflict, NotFound
from orchestrator.records import now
from orchestrator.store.database import Database
from orchestrator.store.schema import tokens
from orchestrator.timing import SharedAnswers

_BY_HASH = sa.select(tokens.c.details).where(tokens.c.hash == sa.bindparam("hash"))
_ANY = sa.select(tokens.c.id).limit(1)
_REWRITE = tokens.update().where(tokens.c.id == sa.bindparam("of"))
# Servers reuse a lookup for so long. A change waits it out, and so holds everywhere on returning.
_REUSE_SECONDS = 0.2


class TokenStore:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._recent = SharedAnswers(_REUSE_SECONDS)

    async def create(self, grant: Grant) -> tuple[Token, str]:
        """Return the token's record, and its secret, which can never be had again."""
        token = Token(id=f"t{secrets.token_hex(5)}", created_at=now(), **dict(grant))
        secret = new_secret()
        await self._database.write(tokens.insert(), **_row(token, secret))
        await asyncio.sleep(_REUSE_SECONDS)
        return token, secret

    async def put(self, token_id: str, grant: Grant, secret: str) -> Token:
        """Give the id this secret, in place of any other. If it has it already, nothing changes.

        So replicas may race here, and a token that was revoked stays so until its secret is new.
        """
        row = _row(Token(id=token_id, created_at=now(), **dict(grant)), secret)
        replaced = tokens.delete().where(tokens.c.id == token_id, tokens.c.hash != row["hash"])
        async with self._database.writing() as transaction:
            await transaction.run(replaced)
            await transaction.run(self._database.insert_new(tokens), **row)
            found = await transaction.run(_BY_HASH, hash=row["hash"])
            if not found or (token := Token.model_validate_json(found[0][0])).id != token_id:
                message = f"The secret of {token_id} clashes with another token's."
                raise Conflict(message, remedy="Give each its own, the same on every replica.")
        await asyncio.sleep(_REUSE_SECONDS)
        return token

    async def find(self, secret: str) -> Token | None:
        async def look_up() -> Token | None:
            for (details,) in await self._database.rows(_BY_HASH, hash=_hash(secret)):
                token = Token.model_validate_json(details)
                return None if token.revoked_at else token
            return None

        return await self._recent.get(secret, look_up)

    async def exist(self) -> bool:
        """Revoked ones count, so that revoking the last doesn't open the server to all."""
        return bool(await self._recent.get(None, lambda: self._database.rows(_ANY)))

    async def all(self) -> list[Token]:
        found = await self._database.rows(sa.select(tokens.c.details))
        listed = (Token.model_validate_json(details) for (details,) in found)
        return sorted(listed, key=lambda token: token.created_at)

    async def revoke(self, name: str) -> list[Token]:
        """`name` is a token's id or its secret, or a user, all of whose tokens go."""
        own = await self.find(name)
        chosen = [each for each in await self.all() if name in (each.id, each.user) or each == own]
        if not chosen:
            raise NotFound("There is no such token or user.", remedy="See `berth token list`.")
        revoked = [
            each.model_copy(update={"revoked_at": each.revoked_at or now()}) for each in chosen
        ]
        changed = [{"of": token.id, "details": token.model_dump_json()} for token in revoked]
        async with self._database.writing() as transaction:
            await transaction.run_for_each(_REWRITE, changed)
        await asyncio.sleep(_REUSE_SECONDS)
        return revoked


def new_secret() -> str:
    return f"berth_{secrets.token_urlsafe(32)}"


def _row(token: Token, secret: str) -> dict[str, str]:
    return {"id": token.id, "hash": _hash(secret), "details": token.model_dump_json()}


def _hash(secret: str) -> str:
    """In a long random secret there is nothing to guess, so a slow hash would buy nothing."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
