"""What proves who Berth is to an API server, and the headers that carry it."""

from __future__ import annotations

import base64
import math
from dataclasses import dataclass, field
from urllib.parse import quote

from orchestrator.errors import InvalidInput
from orchestrator.kube.kubeconfig import User, data_or_file, is_present, read_limited

Headers = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Login:
    """A value of `Authorization`, a client certificate with its key, both or neither."""

    authorization: str | None = field(default=None, repr=False)
    certificate: bytes | None = None
    key: bytes | None = field(default=None, repr=False)
    expires_at: float = math.inf  # In seconds since the epoch.
    refresh_token: str | None = field(default=None, repr=False)  # OIDC's, for the next login.


def stored_login(user: User) -> Login:
    """Return what the user's entry holds, or names in files."""
    authorization = None
    if token := _token(user):
        authorization = f"Bearer {token}"
    elif user.username:
        pair = f"{user.username}:{user.password}".encode()
        authorization = f"Basic {base64.b64encode(pair).decode()}"
    if not user.has_certificate:
        return Login(authorization)
    certificate = data_or_file(user.client_certificate_data, user.client_certificate)
    return Login(authorization, certificate, data_or_file(user.client_key_data, user.client_key))


def request_headers(user: User, login: Login) -> Headers:
    """Return the headers of every request: the login, and whom to impersonate."""
    headers = [
        ("User-Agent", "berth"),
        ("Content-Type", "application/json"),
        ("Authorization", login.authorization or ""),
        ("Impersonate-User", user.as_user),
        ("Impersonate-Uid", user.as_uid),
        *(("Impersonate-Group", group) for group in user.as_groups),
        *(
            (f"Impersonate-Extra-{quote(key, safe='')}", value)
            for key, values in user.as_user_extra.items()
            for value in values
        ),
    ]
    for name, value in headers:
        if not value.isprintable():
            problem = f"The value for the header {name} holds a line break or control character."
            raise InvalidInput.of(problem, "Remove it from the token, or from the kubeconfig.")
    return tuple((name, value) for name, value in headers if value)


def _token(user: User) -> str:
    """Return the token of `tokenFile`. With none there, `token` stands in, if it is given."""
    if not user.token_file or (user.token and not is_present(user.token_file)):
        return user.token.strip()
    token = read_limited(user.token_file).decode(errors="replace").strip() or user.token
    if not token:
        raise InvalidInput.of("This is empty.", "Put a token in it.", source=str(user.token_file))
    return token
