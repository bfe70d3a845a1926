"""Tells whoever runs a command which cluster it acts on. Nothing here goes to stdout."""

from __future__ import annotations

import shlex
from typing import TYPE_CHECKING

from orchestrator.cli import console

if TYPE_CHECKING:
    from orchestrator.cli.options import PlatformOptions
    from orchestrator.kube import KubeContext
    from orchestrator.spec import Config


def name_cluster(context: KubeContext) -> None:
    console.note(f"Using the cluster at {context}.")


def name_cluster_and_namespace(config: Config, context: KubeContext) -> None:
    console.note(using_text(config, context))
    if warning := context.namespace_warning(config.namespace):
        console.warn(" ".join(warning))


def using_text(config: Config, context: KubeContext) -> str:
    name = f" {config.cluster}" if config.cluster else ""
    return f"Using the cluster{name} at {context}."


def unused_flags_warning(config: Config, options: PlatformOptions) -> str | None:
    """Return a warning if the flags name a cluster that the backend will not run jobs on."""
    if config.clusters:
        return _unused_beside_clusters(config, options)
    if config.backend in ("direct", "operator") or not options.names_a_live_cluster:
        return None
    return (
        f"The `{config.backend}` backend runs no job on the cluster of --kubeconfig or --context. "
        "To run jobs there, add `--backend direct`."
    )


def with_kubectl_flags(remedy: str, options: PlatformOptions) -> str:
    """Give a remedy's kubectl commands this command's flags, so that they act on its cluster."""
    given = {"--kubeconfig": options.kubeconfig, "--context": options.context}
    flags = [word for flag, value in given.items() if value for word in (flag, value)]
    return remedy.replace("`kubectl ", f"`{shlex.join(['kubectl', *flags])} ")


def _unused_beside_clusters(config: Config, options: PlatformOptions) -> str | None:
    on_kubernetes = (
        own
        for own in config.clusters.values()
        if own.backend_under(config.backend) in ("direct", "operator")
    )
    needs_login = any(not own.kubeconfig for own in on_kubernetes)
    unused = {
        "--cluster": options.cluster,
        "--backend": options.backend in ("local", "simulated"),
        "--kubeconfig": options.kubeconfig and not needs_login,
        "--context": options.context and not needs_login,
    }
    flags = " or ".join(flag for flag, is_given in unused.items() if is_given)
    return f"The config's `clusters` say where new jobs run, and not {flags}." if flags else None
