"""Runs a kubeconfig's `exec` plugin, and reads the credential that it prints.

The plugin shares Berth's stderr, so its prompts and errors reach whoever started Berth. No error
quotes its output or arguments: they may hold secrets, and any user may see a job's reason.
"""

from __future__ import annotations

import asyncio
import base64
import contextlib
import math
import os
import subprocess
from pathlib import Path
from typing import Any, Literal

import orjson
import psutil
from pydantic import AwareDatetime, BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from orchestrator.errors import InvalidInput
from orchestrator.kube.contexts import KubeContext
from orchestrator.kube.kubeconfig import Exec
from orchestrator.kube.logins import Login
from orchestrator.timing import wait_for

_SECONDS = 30
_SECONDS_AT_A_TERMINAL = 180  # Someone may have to type, or to sign in with a browser.
_MAX_OUTPUT_BYTES = 2**20
_STDIN, _STDERR = 0, 2
_CLUSTER_EXTENSION = "client.authentication.k8s.io/exec"
_TRY_KUBECTL = "Read what it printed on Berth's stderr, and try `kubectl auth whoami`."


class _Status(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)

    token: str | None = None
    client_certificate_data: bytes | None = None
    client_key_data: bytes | None = None
    expiration_timestamp: AwareDatetime | None = None


class _ExecCredential(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)

    kind: Literal["ExecCredential"] = "ExecCredential"
    api_version: str
    status: _Status


async def run_plugin(plugin: Exec, context: KubeContext, authority: bytes | None) -> Login:
    """Return the plugin's login, or raise InvalidInput. If cancelled, kill the plugin."""
    is_interactive = plugin.interactive_mode != "Never" and os.isatty(_STDIN)
    if plugin.interactive_mode == "Always" and not is_interactive:
        fix = "Run Berth at a terminal, or give it a user whose plugin asks nothing."
        raise _failure(plugin, "has `interactiveMode: Always`, and stdin is not a terminal", fix)
    spec: dict[str, Any] = {"interactive": is_interactive}
    if plugin.provide_cluster_info:
        spec["cluster"] = _cluster_info(context, authority)
    request = {"kind": "ExecCredential", "apiVersion": plugin.api_version, "spec": spec}
    environ = {
        **os.environ,
        **{each.name: each.value for each in plugin.env},
        "KUBERNETES_EXEC_INFO": orjson.dumps(request, option=orjson.OPT_NON_STR_KEYS).decode(),
    }
    return _parse(plugin, await _run(plugin, environ, is_interactive=is_interactive))


def _cluster_info(context: KubeContext, authority: bytes | None) -> dict[str, Any]:
    cluster = context.cluster
    optional = {
        "tls-server-name": cluster.tls_server_name,
        "insecure-skip-tls-verify": cluster.insecure_skip_tls_verify,
        "certificate-authority-data": authority and base64.b64encode(authority).decode(),
        "proxy-url": cluster.proxy_url,
        "disable-compression": cluster.disable_compression,
    }
    extensions = {each.name: each.extension for each in cluster.extensions}
    return {
        "server": cluster.server,
        "config": extensions.get(_CLUSTER_EXTENSION),
        **{name: value for name, value in optional.items() if value},
    }


class _Output(asyncio.SubprocessProtocol):
    """Collects stdout until the process has ended and closed it, or has printed too much."""

    def __init__(self) -> None:
        self.data = bytearray()
        self.exited, self.finished = asyncio.Event(), asyncio.Event()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self.data += data
        if len(self.data) > _MAX_OUTPUT_BYTES:
            self.finished.set()

    def process_exited(self) -> None:
        self.exited.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.finished.set()


async def _run(plugin: Exec, environ: dict[str, str], *, is_interactive: bool) -> bytes:
    seconds = _SECONDS_AT_A_TERMINAL if os.isatty(_STDIN) or os.isatty(_STDERR) else _SECONDS
    try:
        # It stays in Berth's process group, which lets it use the terminal and be interrupted.
        process, output = await asyncio.get_running_loop().subprocess_exec(
            _Output,
            plugin.command,
            *plugin.args,
            env=environ,
            stdin=_STDIN if is_interactive else subprocess.DEVNULL,
            stderr=_STDERR,
        )
    except FileNotFoundError:
        hint = "".join(it for it in plugin.install_hint if it.isprintable() or it == "\n").strip()
        fix = hint or "Install it, or correct `exec.command` in the kubeconfig."
        place = f"at {plugin.command}" if "/" in plugin.command else "on PATH"
        raise _failure(plugin, f"is not found {place}", fix) from None
    except OSError as error:
        fix = "Check `exec.command` in the kubeconfig."
        raise _failure(plugin, f"can't be started: {error.strerror}", fix) from None
    try:
        has_finished = await wait_for(output.finished, seconds)
    finally:
        if not output.exited.is_set():
            await asyncio.to_thread(_kill_with_descendants, process.get_pid())
            await output.exited.wait()
        process.close()
    if not has_finished:
        raise _failure(plugin, f"did not finish in {seconds} s, and was killed")
    if len(output.data) > _MAX_OUTPUT_BYTES:
        raise _failure(plugin, f"printed over {_MAX_OUTPUT_BYTES // 2**20} MiB")
    if status := process.get_returncode():
        raise _failure(plugin, f"failed with exit status {status}")
    return bytes(output.data)


def _kill_with_descendants(pid: int) -> None:
    with contextlib.suppress(psutil.Error):
        parent = psutil.Process(pid)
        for process in (parent, *parent.children(recursive=True)):
            with contextlib.suppress(psutil.Error):
                process.kill()


def _parse(plugin: Exec, output: bytes) -> Login:
    try:
        credential = _ExecCredential.model_validate_json(output)
    except ValidationError:
        raise _failure(plugin, "did not print an ExecCredential as JSON") from None
    status = credential.status
    if credential.api_version != plugin.api_version:
        fix = "Update the plugin, or set `exec.apiVersion` to the one that it prints."
        raise _failure(plugin, f"answered in another version than {plugin.api_version}", fix)
    if bool(status.client_certificate_data) != bool(status.client_key_data):
        raise _failure(plugin, "printed only one of a certificate and its key")
    if not (status.token or status.client_certificate_data):
        raise _failure(plugin, "printed neither a token nor a certificate")
    return Login(
        f"Bearer {status.token.strip()}" if status.token else None,
        status.client_certificate_data,
        status.client_key_data,
        status.expiration_timestamp.timestamp() if status.expiration_timestamp else math.inf,
    )


def _failure(plugin: Exec, problem: str, fix: str = _TRY_KUBECTL) -> InvalidInput:
    return InvalidInput.of(f"The credential plugin `{Path(plugin.command).name}` {problem}.", fix)
