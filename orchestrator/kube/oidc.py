"""Logs in with `auth-provider: oidc`. New tokens stay in memory: no kubeconfig is written."""

from __future__ import annotations

import asyncio
import base64
import math
import time
from typing import TYPE_CHECKING

import aiohttp
import orjson

from orchestrator.errors import InvalidInput
from orchestrator.kube.kubeconfig import OidcConfig, data_or_file
from orchestrator.kube.logins import Login
from orchestrator.kube.transport import TlsSettings, tls_context

if TYPE_CHECKING:
    from kubernetes_asyncio.config.openid import OpenIDRequestor

_SECONDS = 30
_FIX = "Sign in to the identity provider again, until `kubectl auth whoami` works."


async def log_in(config: OidcConfig, previous: Login | None) -> Login:
    """Return the kubeconfig's ID token if it is valid and unused, and otherwise a new one."""
    refresh_token = (previous and previous.refresh_token) or config.refresh_token
    if config.id_token and not (previous and refresh_token):
        stored = _login(config.id_token, refresh_token)
        if stored.expires_at > time.time():
            return stored
    if not refresh_token:
        raise InvalidInput.of("There is no valid OIDC `id-token`, and no `refresh-token`.", _FIX)
    return await _refresh(config, refresh_token)


async def _refresh(config: OidcConfig, refresh_token: str) -> Login:
    requestor = await asyncio.to_thread(_requestor, config)
    try:
        async with asyncio.timeout(_SECONDS):
            answer = await requestor.refresh_token(refresh_token)
        return _login(answer["id_token"], answer.get("refresh_token") or refresh_token)
    except Exception as error:  # The library raises whatever the provider's answer leads it to.
        cause = error if isinstance(error, aiohttp.ClientConnectionError) else "it gave no new one"
        problem = f"Cannot refresh the OIDC token at {config.idp_issuer_url}: {cause}."
        raise InvalidInput.of(problem, _FIX) from None


def _requestor(config: OidcConfig) -> OpenIDRequestor:
    from kubernetes_asyncio.config.openid import OpenIDRequestor  # It is slow to import.

    authority = data_or_file(
        config.idp_certificate_authority_data, config.idp_certificate_authority
    )
    tls = tls_context(TlsSettings(authority))  # Given none, the library would verify nothing.
    return OpenIDRequestor(config.client_id, config.client_secret, config.idp_issuer_url, tls)


def _login(id_token: str, refresh_token: str) -> Login:
    try:
        _, claims, _ = id_token.split(".")
        expiry = float(orjson.loads(base64.urlsafe_b64decode(claims + "==")).get("exp", math.inf))
    except (ValueError, TypeError, AttributeError):
        raise InvalidInput.of("The OIDC `id-token` is not a JWT.", _FIX) from None
    return Login(f"Bearer {id_token}", expires_at=expiry, refresh_token=refresh_token)
