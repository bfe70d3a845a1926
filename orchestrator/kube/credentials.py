"""Keeps the credentials for one API server fresh.

The server's address never changes, whatever happens to the kubeconfig. One refresh runs at a time,
in a task of its own, and a caller waits for it only if the credentials have expired or were
rejected. Open streams keep the connection that they have.
"""

from __future__ import annotations

import asyncio
import math
import ssl
import time
from dataclasses import dataclass, field, replace

import structlog
from yarl import URL

from orchestrator.errors import InvalidInput
from orchestrator.kube import oidc
from orchestrator.kube.contexts import KubeContext, read_again
from orchestrator.kube.exec_plugin import run_plugin
from orchestrator.kube.kubeconfig import User, data_or_file
from orchestrator.kube.logins import Headers, Login, request_headers, stored_login
from orchestrator.kube.proxies import is_loopback
from orchestrator.kube.transport import TlsSettings, tls_context
from orchestrator.timing import cancel_all

_RELOAD_SECONDS = 60  # As often as client-go reads a token's file.
_RENEWAL_PAUSE_SECONDS = 1
_RETRY_SECONDS = 5
# A login is renewed in the last tenth of its life, but no earlier than this before its end.
_RENEWAL_MARGIN_SECONDS = 60

log = structlog.get_logger()


@dataclass(frozen=True)
class Identity:
    """What a request presents to the server, and what it trusts."""

    headers: Headers = field(repr=False)
    tls: ssl.SSLContext
    tls_settings: TlsSettings


@dataclass(frozen=True)
class _Issued:
    """A login from a plugin or an identity provider, which is kept until it is due."""

    login: Login
    user: User  # The entry that it was issued for.
    renew_at: float

    @classmethod
    def now(cls, login: Login, user: User) -> _Issued:
        margin = min((login.expires_at - time.time()) / 10, _RENEWAL_MARGIN_SECONDS)
        return cls(login, user, login.expires_at - max(margin, 0))


class Credentials:
    """One from `load` has logged in. Any other does so when it is first asked."""

    def __init__(self, context: KubeContext) -> None:
        self._context = context
        self._identity: Identity | None = None
        self._issued: _Issued | None = None
        self._is_rejected = False
        self._refreshing: asyncio.Task[None] | None = None
        self._failure: InvalidInput | None = None  # Of the latest refresh.
        self._ignored_edit: str | None = None
        self._reload_at = self._next_refresh_at = -math.inf  # On the monotonic clock.

    @classmethod
    async def load(cls, context: KubeContext) -> Credentials:
        """Log in for the first time, or raise InvalidInput."""
        credentials = cls(context)
        await credentials._load()
        return credentials

    async def aclose(self) -> None:
        if self._refreshing:
            await cancel_all(self._refreshing)

    async def current(self) -> Identity:
        """Return the identity to use. Raise InvalidInput if it is stale and can't be renewed."""
        now = time.monotonic()
        is_due = self._is_renewal_due() or now >= self._reload_at
        if is_due and not self._refreshing and now >= self._next_refresh_at:
            self._refreshing = asyncio.create_task(self._refresh())
        if self._is_stale() and self._refreshing:
            await asyncio.shield(self._refreshing)
        if self._is_stale() and self._failure:
            raise InvalidInput(self._failure.faults)
        assert self._identity
        return self._identity

    def reject(self, identity: Identity) -> None:
        """Note that the server answered 401. It means nothing if the identity has been replaced."""
        self._is_rejected |= identity is self._identity

    def _is_stale(self) -> bool:
        expires_at = self._issued.login.expires_at if self._issued else math.inf
        return self._identity is None or self._is_rejected or time.time() >= expires_at

    def _is_renewal_due(self) -> bool:
        renew_at = self._issued.renew_at if self._issued else math.inf
        return self._is_rejected or time.time() >= renew_at

    async def _refresh(self) -> None:
        # Without a pause, a server that rejects every login would have a plugin run for each call.
        pause = _RENEWAL_PAUSE_SECONDS if self._is_renewal_due() else 0
        try:
            await self._follow_edits()
            await self._load()
            self._failure = None
        except InvalidInput as error:
            if not self._failure or self._failure.message != error.message:
                log.warning(f"Cannot renew the Kubernetes credentials. {error.message}")
            self._failure, pause = error, _RETRY_SECONDS
        finally:
            self._refreshing, self._next_refresh_at = None, time.monotonic() + pause

    async def _follow_edits(self) -> None:
        """Take the context's entries from the files again, unless they are broken or have moved."""
        try:
            self._context = await asyncio.to_thread(read_again, self._context)
            self._ignored_edit = None
        except InvalidInput as error:
            if error.message != self._ignored_edit:
                log.warning(f"{error.message} Berth stays on {self._context}. {error.remedy}")
            self._ignored_edit = error.message

    async def _load(self) -> None:
        cluster, user = self._context.cluster, self._context.user
        authority = await asyncio.to_thread(
            data_or_file, cluster.certificate_authority_data, cluster.certificate_authority
        )
        login, issued = await self._log_in(authority)
        settings = TlsSettings(
            authority,
            login.certificate,
            login.key,
            cluster.tls_server_name,
            cluster.insecure_skip_tls_verify,
        )
        if self._identity and self._identity.tls_settings == settings:
            tls = self._identity.tls  # Idle connections are pooled by their context.
        else:
            tls = await asyncio.to_thread(tls_context, settings)
        self._identity = Identity(request_headers(user, login), tls, settings)
        self._issued, self._is_rejected = issued, False
        self._reload_at = time.monotonic() + _RELOAD_SECONDS

    async def _log_in(self, authority: bytes | None) -> tuple[Login, _Issued | None]:
        """Return the login that kubectl would use, and its record if it had to be issued."""
        context, user, url = self._context, self._context.user, URL(self._context.url)
        if url.scheme == "http" and not is_loopback(url):
            return Login(), None  # No secret crosses a network in the clear.
        stored = await asyncio.to_thread(stored_login, user)
        if stored.authorization:
            return stored, None
        issued = self._issued if self._issued and self._issued.user == user else None
        if issued and not self._is_renewal_due():
            login = issued.login
        elif user.auth_provider:
            login = await oidc.log_in(user.auth_provider.config, issued.login if issued else None)
            issued = _Issued.now(login, user)
        elif user.exec and not stored.certificate:
            login = await run_plugin(user.exec, context, authority)
            issued = _Issued.now(login, user)
        else:
            return stored, None
        if stored.certificate:
            login = replace(login, certificate=stored.certificate, key=stored.key)
        return login, issued
