"""Decides which taints a job may be told to tolerate, and writes the tolerations."""

import itertools
import re
from collections.abc import Iterator, Sequence

from orchestrator.check.edits import Edit
from orchestrator.check.placed_job import PlacedJob
from orchestrator.check.remedies.outcome import is_large_enough
from orchestrator.check.remedies.ways import Harm, Toleration, Way
from orchestrator.spec import Job
from orchestrator.spec.fields import ROLES, Json, RoleName
from simulator import Obstacle, Rejection, Taint, causes

_MAX_GROUPS = 6
_ACCELERATOR = re.compile(r"(?<![a-z])(gpu|tpu|neuron|gaudi)")
_SPOT = re.compile(r"(?<![a-z])(spot|preemptible)(?![a-z])", re.IGNORECASE)
_ON_SPOT = "The {} may then land on a spot node, which can be taken away."
_SYSTEM = re.compile(
    r"node-role\.kubernetes\.io/(control-?plane|master|etcd|infra)|CriticalAddonsOnly"
    r"|components\.gke\.io/gke-managed-components"
)
_PLATFORM = re.compile(
    r"^kubernetes\.io/(arch|os)\b|(?<![a-z])(arm|aarch64|graviton|windows)(?![a-z])", re.IGNORECASE
)
# A pod gets to such a node by a profile or a webhook, and a toleration alone leaves it stuck.
_SERVERLESS_KEYS = ("eks.amazonaws.com/compute-type", "virtual-kubelet.io/provider")


def harmless(placed: PlacedJob, obstacle: Obstacle) -> Iterator[Way]:
    """Yield tolerations for the nodes that a pod aims at, and that are not kept for other work."""
    is_chosen = _has_chosen(placed, obstacle)

    def may_use(group: Rejection) -> bool:
        taints = _taints(group)
        if not (taints and group.is_aimed_at and is_large_enough(group)):
            return False
        return not any(map(_is_barred, taints)) and (is_chosen or not _kept_for(placed, group))

    for group in itertools.islice(filter(may_use, obstacle.rejections), _MAX_GROUPS):
        purpose = _kept_for(placed, group)
        kept = f"The nodes that the job selects are kept for {purpose}." if purpose else ""
        for taint in _taints(group):
            note = _ON_SPOT.format(obstacle.role) if _SPOT.search(str(taint)) else kept
            yield Way(Harm.ADDITION, [[Toleration(obstacle.role, taint)]], note)


def intrusions(placed: PlacedJob, role: RoleName, group: Rejection) -> list[Way] | None:
    """List the harmful tolerations that a group of nodes needs, or None if it must be left alone.

    The list is empty if `harmless` has all that it needs.
    """
    taints = _taints(group)
    if any(_is_barred(it) or _SYSTEM.fullmatch(it.key) for it in taints):
        return None
    if not (purpose := _kept_for(placed, group)):
        return []
    note = f"Those nodes are kept for {purpose}, so ask the cluster's administrator first."
    return [Way(Harm.INTRUSION, [[Toleration(role, it) for it in taints]], note)]


def as_edits(tolerations: Sequence[Toleration], job: Job) -> Iterator[Edit]:
    """Add the tolerations to the job's own. A job file has one list for what both roles need."""
    scopes: dict[RoleName | None, list[Taint]] = {}
    for role, taint in dict.fromkeys(tolerations):
        is_shared = job.written_as == "Job" and all((it, taint) in tolerations for it in ROLES)
        scopes.setdefault(None if is_shared else role, []).append(taint)
    for scope, taints in scopes.items():
        template = (job.role(scope) if scope else job).pod_template
        own = template.get("spec", {}).get("tolerations", [])
        path = (*([scope] if scope else []), "podTemplate", "spec", "tolerations")
        yield Edit("job", path, [*own, *map(_toleration_of, dict.fromkeys(taints))])


def _has_chosen(placed: PlacedJob, obstacle: Obstacle) -> bool:
    """Whether the pod's own rules leave it only nodes that are kept for other work."""
    if obstacle.role == "driver" and obstacle.seated:
        return False
    aimed_at = [it for it in obstacle.rejections if it.is_aimed_at]
    rules_out_others = len(aimed_at) < len(obstacle.rejections)
    return rules_out_others and not obstacle.limits and all(_kept_for(placed, g) for g in aimed_at)


def _kept_for(placed: PlacedJob, group: Rejection) -> str | None:
    """Name the work that a group's taints keep it for, if that is plainly not this job."""
    taints = _taints(group)
    if any(_SYSTEM.fullmatch(it.key) for it in taints):
        return "the cluster's own pods"
    if any(_PLATFORM.search(str(it)) for it in taints):
        return "images that are built for their platform"
    if all(it.is_passing for it in taints) or _asks_for_accelerator(placed):
        return None
    nodes = map(placed.cluster.node, group.nodes)
    have_some = bool(group.nodes) and all(
        any(amount and _ACCELERATOR.search(name) for name, amount in it.allocatable.items())
        for it in nodes
    )
    is_marked = any(_ACCELERATOR.search(str(it)) for it in taints)
    return "pods that use their accelerators" if have_some or is_marked else None


def _asks_for_accelerator(placed: PlacedJob) -> bool:
    containers = (it for pod in placed.pods.values() for it in pod["spec"]["containers"])
    limits = (name for it in containers for name in it.get("resources", {}).get("limits", {}))
    return any(map(_ACCELERATOR.search, limits))


def _is_barred(taint: Taint) -> bool:
    return taint.is_passing or taint.key in _SERVERLESS_KEYS


def _taints(group: Rejection) -> list[Taint]:
    return [it.taint for it in group.causes if isinstance(it, causes.UntoleratedTaint)]


def _toleration_of(taint: Taint) -> Json:
    match = {"operator": "Equal", "value": taint.value} if taint.value else {"operator": "Exists"}
    return {"key": taint.key, **match, "effect": taint.effect}
