"""Loads the server's certificate, and replaces it while the server listens."""

from __future__ import annotations

import ssl
from typing import Any

from orchestrator.errors import InvalidInput
from orchestrator.spec.config import Tls


def load_certificate(tls: Tls, *, may_prompt: bool = False) -> ssl.SSLContext:
    """Read a certificate and its key into a new context, or raise InvalidInput.

    With `may_prompt`, OpenSSL asks the terminal for the passphrase of an encrypted key.
    """
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(tls.cert, tls.key, password=None if may_prompt else "")
    except OSError as error:
        problem = f"Cannot load {tls.cert} and {tls.key}: {error.strerror}."
        fix = "Give a PEM certificate and its key."
        raise InvalidInput.of(problem, fix, path=("tls",)) from None
    return context


class ReplaceableContext(ssl.SSLContext):
    """A listener's context, which hands each new connection to the `current` one.

    Loading files into a context that is in use would leave it with a new certificate and no key
    if the two don't match. A session from an earlier context is not resumed.
    """

    current: ssl.SSLContext

    @classmethod
    def of(cls, first: ssl.SSLContext) -> ReplaceableContext:
        context = cls(ssl.PROTOCOL_TLS_SERVER)
        context.current = first
        return context

    def wrap_bio(self, *args: Any, **kwargs: Any) -> ssl.SSLObject:
        return self.current.wrap_bio(*args, **kwargs)
