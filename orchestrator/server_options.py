"""What a server is told on its command line, and not in its config."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from orchestrator.kube import KubeContext
    from orchestrator.spec import Config


@dataclass(frozen=True)
class ServerOptions:
    """Where this process keeps its data and finds its cluster. These last as long as it does."""

    data_dir: Path
    kubeconfig: str | None = None
    snapshot: Path | None = None
    job_seconds: float = 1  # On `simulated`, how long each job runs.
    isolate: bool = False  # On `local`, executors get processes of their own.
    working_dir: Path | None = None  # On `local`, where drivers start.
    is_temporary: bool = False  # Nothing will ever open this data again.
    context: str | None = None  # Of the kubeconfig.
    # Tells whoever started the server which cluster it is about to use.
    announce: Callable[[Config, KubeContext], None] = lambda config, context: None
    ui_port: int | None = None  # For Spark UIs. By default a free one on loopback, or else none.
