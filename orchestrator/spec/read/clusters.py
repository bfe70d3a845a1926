"""Checks a config's `clusters`, and the queues that name them."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from pydantic.alias_generators import to_camel

from orchestrator.errors import Fault, FieldPath, InvalidInput
from orchestrator.spec.config import BackendName, ClusterSettings, Config
from orchestrator.spec.fields import MAX_CLUSTERS
from orchestrator.spec.messages import suggest
from orchestrator.spec.validation import FaultCollector

_OF_THE_JOB = ("priority", "retries", "retry_delay", "sizing")


def check_clusters(config: Config, collector: FaultCollector) -> None:
    # Clusters that were refused are missing from the config, and have a fault of their own.
    if any(fault.path[:1] == ("clusters",) for fault in collector.faults):
        return
    if len(config.clusters) > MAX_CLUSTERS:
        problem = f"This has {len(config.clusters):,} clusters, and the limit is {MAX_CLUSTERS}."
        collector.refuse(("clusters",), problem, "Serve the others with another Berth.")
    if config.clusters and config.node_pools:
        problem = "With `clusters`, these belong to none of them, and are left out."
        collector.warn(("nodePools",), problem, "Move them under the cluster that has them.")
    first_by_login: dict[tuple[str | None, str | None], str] = {}
    for name, own in config.clusters.items():
        at, backend = ("clusters", name), own.backend_under(config.backend)
        _check_source(own, backend, collector, at)
        for field in _OF_THE_JOB:
            if getattr(own.defaults, field) is not None:
                problem = "A job gets this before it has a cluster, from the first that can run it."
                fix = "Move it to the config's `defaults`, or to a queue's."
                collector.warn((*at, "defaults", to_camel(field)), problem, fix)
        if backend in ("direct", "operator"):
            first = first_by_login.setdefault((own.kubeconfig, own.context), name)
            if first != name:
                problem = (
                    f"This has the kubeconfig and context of {first}, so its room counts twice."
                )
                collector.warn(at, problem, "Give it a `kubeconfig` or a `context` of its own.")
    for name, queue in config.queues.items():
        for cluster in queue.clusters:
            if cluster not in config.cluster_names:
                problem = f"There is no cluster named {cluster!r}."
                fix = suggest(cluster, config.cluster_names)
                collector.refuse(("queues", name, "clusters"), problem, fix)


@contextlib.contextmanager
def naming_cluster(config: Config) -> Iterator[None]:
    """Have the faults of the files that a config's one cluster names point to its settings."""
    try:
        yield
    except InvalidInput as error:
        if not (name := config.cluster):
            raise
        own_fix = f"Check the `kubeconfig` and the `context` of `clusters.{name}`."
        has_own = config.clusters[name].kubeconfig  # Then no flag or variable could help.
        faults = (
            Fault(("clusters", name), it.summary, own_fix if has_own and "--" in it.fix else it.fix)
            for it in error.faults
        )
        raise InvalidInput(faults, code=error.code) from None


def _check_source(
    own: ClusterSettings, backend: BackendName, collector: FaultCollector, at: FieldPath
) -> None:
    if backend == "simulated" and not own.snapshot:
        problem = "The `simulated` backend needs a cluster to place pods on."
        collector.refuse(at, problem, "Give `snapshot` a file, as `berth snapshot` prints.")
    if backend in ("local", "simulated") and (own.kubeconfig or own.context):
        problem = f"The `{backend}` backend runs no job on the cluster that this names."
        field = "kubeconfig" if own.kubeconfig else "context"
        collector.warn((*at, field), problem, "To run jobs there, write `backend: direct`.")
