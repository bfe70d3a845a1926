"""The entries of a kubeconfig file, and the reading and merging of such files.

kubernetes-asyncio's loader is not used: it merges in another order than kubectl, and drops fields.
No error quotes a value, since any of them may be a secret.
"""

from __future__ import annotations

import base64
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic_core import ErrorDetails

from orchestrator.errors import Fault, InvalidInput

MAX_FILE_BYTES = 16 * 2**20

_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_FIX = "Correct it. `kubectl config view` must be able to read the file."


def _beside_file(path: Path, info: ValidationInfo) -> Path:
    assert isinstance(info.context, Path)
    return info.context.parent / path


def _command_beside_file(command: str, info: ValidationInfo) -> str:
    """Leave a bare name to be found on PATH."""
    return str(_beside_file(Path(command), info)) if "/" in command else command


def _from_base64(text: object) -> bytes:
    try:
        return base64.b64decode("".join(str(text).split()), validate=True)
    except ValueError:
        raise ValueError("This is not base64") from None


File = Annotated[Path, AfterValidator(_beside_file)]
Data = Annotated[bytes, BeforeValidator(_from_base64)]


class _Entry(BaseModel):
    """As for kubectl, an unknown field is ignored, and an empty one is not set."""

    model_config = ConfigDict(
        alias_generator=lambda name: name.replace("_", "-"),
        coerce_numbers_to_str=True,
        frozen=True,
        hide_input_in_errors=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _drop_empty(cls, content: Any) -> Any:
        if isinstance(content, dict):
            return {key: value for key, value in content.items() if value not in (None, "")}
        return content


class Extension(_Entry):
    name: str = ""
    extension: Any = None


class Cluster(_Entry):
    server: str = ""
    certificate_authority: File | None = None
    certificate_authority_data: Data | None = None
    insecure_skip_tls_verify: bool = False
    tls_server_name: str | None = None
    proxy_url: str | None = Field(None, repr=False)
    disable_compression: bool = False
    extensions: tuple[Extension, ...] = ()


class Variable(_Entry):
    name: str
    value: str = ""


class Exec(_Entry):
    command: Annotated[str, AfterValidator(_command_beside_file)] = ""
    args: tuple[str, ...] = ()
    env: tuple[Variable, ...] = ()
    api_version: str = Field("", alias="apiVersion")
    install_hint: str = Field("", alias="installHint")
    provide_cluster_info: bool = Field(False, alias="provideClusterInfo")
    interactive_mode: Literal["Never", "IfAvailable", "Always"] = Field(
        "IfAvailable", alias="interactiveMode"
    )


class OidcConfig(_Entry):
    idp_issuer_url: str = ""
    idp_certificate_authority: Path | None = None  # kubectl looks in the working directory.
    idp_certificate_authority_data: Data | None = None
    client_id: str = ""
    client_secret: str = ""
    id_token: str = ""
    refresh_token: str = ""


class AuthProvider(_Entry):
    name: str = ""
    config: OidcConfig = OidcConfig()


class User(_Entry):
    token: str = ""
    token_file: File | None = Field(None, alias="tokenFile")
    username: str = ""
    password: str = ""
    client_certificate: File | None = None
    client_certificate_data: Data | None = None
    client_key: File | None = None
    client_key_data: Data | None = None
    exec: Exec | None = None
    auth_provider: AuthProvider | None = None
    as_user: str = Field("", alias="as")
    as_uid: str = ""
    as_groups: tuple[str, ...] = ()
    as_user_extra: dict[str, tuple[str, ...]] = Field(default_factory=dict)

    @property
    def has_certificate(self) -> bool:
        return bool(self.client_certificate or self.client_certificate_data)

    def __repr_args__(self) -> tuple[()]:
        return ()  # Most fields are secrets.


class Context(_Entry):
    cluster: str = ""
    user: str = ""
    namespace: str | None = None


class _Named(_Entry):
    """An item of a file's lists. It has the one field that the list is named for."""

    name: str = ""
    cluster: Cluster = Cluster()
    user: User = User()
    context: Context = Context()


class _File(_Entry):
    kind: Literal["Config"] = "Config"
    current_context: str = ""
    clusters: tuple[_Named, ...] = ()
    users: tuple[_Named, ...] = ()
    contexts: tuple[_Named, ...] = ()


@dataclass(frozen=True)
class Kubeconfig:
    """The entries of any number of files, by name."""

    current_context: str = ""
    clusters: dict[str, Cluster] = field(default_factory=dict)
    users: dict[str, User] = field(default_factory=dict)
    contexts: dict[str, Context] = field(default_factory=dict)


def read_kubeconfig(paths: Iterable[Path]) -> Kubeconfig:
    """Merge the files that exist. The first to have a name, or a current context, wins it whole."""
    merged = Kubeconfig()
    for path in paths:
        file = _parse(path) if is_present(path) else _File()
        merged = Kubeconfig(
            merged.current_context or file.current_context,
            {each.name: each.cluster for each in file.clusters} | merged.clusters,
            {each.name: each.user for each in file.users} | merged.users,
            {each.name: each.context for each in file.contexts} | merged.contexts,
        )
    return merged


def is_present(path: Path) -> bool:
    """Tell whether there may be a file. To skip one that is forbidden would change the cluster."""
    try:
        return path.exists()
    except OSError:
        return True


def read_limited(path: Path) -> bytes:
    """Return a kubeconfig, or a file that one names. Raise InvalidInput if it can't be read."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        problem = f"Cannot be read: {error.strerror}."
        raise InvalidInput.of(problem, "Check the path and its rights.", source=str(path)) from None
    if len(data) > MAX_FILE_BYTES:
        problem = f"This is over {MAX_FILE_BYTES // 2**20} MiB."
        raise InvalidInput.of(problem, "Check that it is the right file.", source=str(path))
    return data


def data_or_file(data: bytes | None, path: Path | None) -> bytes | None:
    return data or (read_limited(path) if path else None)


def _parse(path: Path) -> _File:
    source = str(path)
    try:
        content = next(yaml.load_all(read_limited(path), _Loader), None)
        file = _File.model_validate(content or {}, context=path)
    except ValidationError as error:
        faults = (Fault(each["loc"], _problem(each), _FIX, source) for each in error.errors())
        raise InvalidInput(faults) from None
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        fault = Fault((), "This is not valid YAML or JSON.", _FIX, source, mark and mark.line + 1)
        raise InvalidInput([fault]) from None
    for kind in ("clusters", "users", "contexts"):
        seen: set[str] = set()
        for index, entry in enumerate(getattr(file, kind)):
            if entry.name in seen:
                problem = f"The name `{entry.name}` is given twice."
                raise InvalidInput.of(problem, "Keep one.", path=(kind, index), source=source)
            seen.add(entry.name)
    return file


def _problem(detail: ErrorDetails) -> str:
    expected = {"model_type": "Expected a mapping", "tuple_type": "Expected a list"}
    return f"{expected.get(detail['type'], detail['msg'].removeprefix('Value error, '))}."
