"""Bearer tokens. Only their hashes are stored."""

from __future__ import annotations

import hashlib
import secrets

import sqlalchemy as sa

from orchestrator.access.identity import Grant, Token
from orchestrator.errors import Conflict, NotFound
from orchestrator.records import now
from orchestrator.store.database import Database
from orchestrator.store.schema import tokens

_BY_HASH = sa.select(tokens.c.details).where(tokens.c.hash == sa.bindparam("hash"))
_ANY = sa.select(tokens.c.id).limit(1)


class TokenStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def create(self, grant: Grant) -> tuple[Token, str]:
        """Return the token's record, and its secret, which can never be had again."""
        token = Token(id=f"t{secrets.token_hex(5)}", created_at=now(), **dict(grant))
        secret = new_secret()
        async with self._database.writing() as connection:
            await connection.execute(tokens.insert(), _row(token, secret))
        return token, secret

    async def put(self, token_id: str, grant: Grant, secret: str) -> Token:
        """Give the id this secret, in place of any other. If it has it already, nothing changes.

        So replicas may race here, and a token that was revoked stays so until its secret is new.
        """
        row = _row(Token(id=token_id, created_at=now(), **dict(grant)), secret)
        replaced = tokens.delete().where(tokens.c.id == token_id, tokens.c.hash != row["hash"])
        async with self._database.writing() as connection:
            await connection.execute(replaced)
            await connection.execute(self._database.insert_new(tokens), row)
            details = await connection.scalar(_BY_HASH, {"hash": row["hash"]})
            if not details or (token := Token.model_validate_json(details)).id != token_id:
                message = f"The secret of {token_id} clashes with another token's."
                raise Conflict(message, remedy="Give each its own, the same on every replica.")
        return token

    async def find(self, secret: str) -> Token | None:
        for row in await self._database.rows(_BY_HASH, hash=_hash(secret)):
            token = Token.model_validate_json(row.details)
            return None if token.revoked_at else token
        return None

    async def exist(self) -> bool:
        """Revoked ones count, so that revoking the last doesn't open the server to all."""
        return bool(await self._database.rows(_ANY))

    async def all(self) -> list[Token]:
        found = await self._database.rows(sa.select(tokens.c.details))
        listed = (Token.model_validate_json(row.details) for row in found)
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
        async with self._database.writing() as connection:
            for token in revoked:
                row = tokens.update().where(tokens.c.id == token.id)
                await connection.execute(row.values(details=token.model_dump_json()))
        return revoked


def new_secret() -> str:
    return f"berth_{secrets.token_urlsafe(32)}"


def _row(token: Token, secret: str) -> dict[str, str]:
    return {"id": token.id, "hash": _hash(secret), "details": token.model_dump_json()}


def _hash(secret: str) -> str:
    """In a long random secret there is nothing to guess, so a slow hash would buy nothing."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
