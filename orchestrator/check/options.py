"""The changes that might get a pod past an obstacle. Whether they do is for a trial to say."""

import difflib
import itertools
from collections.abc import Iterator, Sequence

from orchestrator.check import ladders
from orchestrator.check.changes import Change
from orchestrator.check.ladders import Ladder, Rung
from orchestrator.check.sites import Site, Sites
from orchestrator.check.trial import Trial
from orchestrator.spec.fields import Json, RoleName
from orchestrator.spec.pod_settings import SPARK_CONTAINERS
from orchestrator.spec.spark_conf import K8S
from simulator import (
    Obstacle,
    OutOfRange,
    OverQuota,
    Refusal,
    Rejection,
    Requirement,
    Taint,
    Unspecified,
    causes,
)
from simulator.quantity import format_quantity

Option = tuple[Ladder, ...]  # To be applied together.

_MOST_GROUPS, _MOST_OPTIONS_PER_GROUP = 6, 4
_CONTROL_PLANE_TAINTS = ("node-role.kubernetes.io/", "CriticalAddonsOnly")
_SIDECAR_SIZE = {"cpu": "100m", "memory": "128Mi", "ephemeral-storage": "1Gi"}


def options(trial: Trial, obstacle: Obstacle) -> Iterator[Option]:
    """The likeliest first."""
    finder = _Finder(trial, obstacle.role)
    if obstacle.refusals:
        yield from ((ladder,) for ladder in finder.for_refusal(obstacle.refusals[0]))
    else:
        yield from ((finder.for_full_pool(pool.name),) for pool in obstacle.full_pools)
        hopeful = filter(None, (list(finder.for_nodes(it)) for it in obstacle.rejections[:100]))
        for group in itertools.islice(hopeful, _MOST_GROUPS):
            yield from group
    if obstacle.role == "executor" and (fewer := ladders.fewer_executors(trial)):
        yield (fewer,)


class _Finder:
    def __init__(self, trial: Trial, role: RoleName) -> None:
        self._trial = trial
        self._role = role
        self._sites = Sites(trial, role)
        self._spec = (role, "podTemplate", "spec")

    def for_nodes(self, rejection: Rejection) -> Iterator[Option]:
        """Ways to clear every one of the causes that keep the pod off a group of nodes."""
        taints, unmet, needs = [], [], []
        for cause in rejection.causes:
            match cause:
                case causes.UntoleratedTaint(taint):
                    taints.append(taint)
                case causes.LabelMismatch(in_node_selector=False) | causes.NotNamed():
                    unmet.append(cause)
                case causes.Insufficient(resource):
                    needs.append(self._smaller(resource))
                case _:
                    needs.append([[rung] for rung in self._for_rule(cause, rejection) if rung])
        if taints:
            needs.append([[rung] for rung in self._tolerating(taints)])
        if unmet:
            needs.append([[rung] for rung in self._without_affinity(unmet) if rung])
        return itertools.islice(itertools.product(*needs), _MOST_OPTIONS_PER_GROUP)

    def for_full_pool(self, name: str) -> Ladder:
        pools = self._trial.config.to_json()["nodePools"]

        def raised(by: int) -> list[Json]:
            return [p | {"maxNodes": p["maxNodes"] + by} if p["name"] == name else p for p in pools]

        steps = range(1, min(self._trial.plan.min_instances, 1000) + 2)
        return [[Change("config", ("nodePools",), raised(by))] for by in steps]

    def for_refusal(self, refusal: Refusal) -> Iterator[Ladder]:
        kind, _, resource = refusal.resource.partition(".")
        if kind not in ("requests", "limits"):
            kind, resource = "requests", refusal.resource
        match refusal:
            case Unspecified(containers=names):
                yield [[it for name in names for it in self._stating(name, kind, resource)]]
            case OverQuota():
                yield from self._smaller(resource, limit=kind == "limits")
            case OutOfRange(rule="min", container=name, bound=least):
                yield [self._stating(name, "requests", resource, least)]
            case OutOfRange(container=name, bound=bound, request=request):
                if refusal.rule == "max" and (request or 0) > bound:
                    yield [self._stating(name, "requests", resource, bound, only_sidecar=True)]
                    yield from self._smaller(resource, limit=resource == "cpu")
                else:
                    yield [self._stating(name, "limits", resource, request)]

    def _smaller(self, resource: str, *, limit: bool = False) -> list[Ladder]:
        """An executor may be short of room only because the driver is so large."""
        roles: Sequence[RoleName] = (
            ["executor", "driver"] if self._role == "executor" else ["driver"]
        )
        return [it for r in roles for it in ladders.smaller(self._trial, r, resource, limit=limit)]

    def _stating(
        self,
        container: str | None,
        kind: str,
        resource: str,
        millis: int | None = None,
        *,
        only_sidecar: bool = False,
    ) -> Rung:
        """Give a container a request or a limit: `millis`, or else one that suits what it has."""
        amount = None if millis is None else format_quantity(resource, millis)
        lists = (*self._sites.in_spec("containers"), *self._sites.in_spec("initContainers"))
        for site in reversed(lists) if container not in SPARK_CONTAINERS else ():
            if any(each["name"] == container for each in site.value):
                return [_resize_sidecar(site, container, kind, resource, amount)]
        trial, role = self._trial, self._role
        if only_sidecar or resource not in ("cpu", "memory"):
            return []
        size = trial.plan.role(role).size
        if resource == "memory":  # Spark always states it, so it can only be too small.
            short_mib = -(-(millis or 0) // (1000 * 2**20)) - size.memory_mib
            return ladders.set_conf(trial, f"spark.{role}.memory", f"{size.heap_mib + short_mib}m")
        if kind == "limits":
            return ladders.set_cpu_limit(trial, role, size.cpu_request)
        return ladders.set_conf(trial, f"{K8S}.{role}.request.cores", amount)

    def _tolerating(self, taints: Sequence[Taint]) -> Iterator[Rung]:
        """Never for a node that ails, or that is kept for the cluster's own use."""
        if any(it.is_passing or it.key.startswith(_CONTROL_PLANE_TAINTS) for it in taints):
            return
        own = self._trial.job.role(self._role).pod_template.get("spec", {}).get("tolerations", [])
        added = [
            {"key": key}
            | ({"operator": "Equal", "value": value} if value else {"operator": "Exists"})
            | {"effect": effect}
            for key, value, effect in taints
        ]
        yield [Change("job", (*self._spec, "tolerations"), [*own, *added])]

    def _for_rule(self, cause: causes.Cause, rejection: Rejection) -> Iterator[Rung]:
        sites = self._sites.of(cause)
        match cause:
            case causes.LabelMismatch(Requirement() as requirement):
                yield from self._other_capacity(sites)
                if sites and not sites[-1].is_about_spot:
                    yield self._selecting_another_value(requirement, sites[-1], rejection)
                yield [site.set(None) for site in sites]
            case causes.OtherNodeName():
                yield [site.set(None) for site in sites]
            case causes.PortTaken() if sites:
                yield [Change("job", (*self._spec, "hostNetwork"), False)]
            case causes.NoTopologyLabel(constraint) | causes.TooSkewed(constraint):
                yield [_soften_spread(site, constraint.topology_key) for site in sites]
            case causes.AffinityUnmet(term) | causes.AntiAffinityUnmet(term):
                yield [_drop_terms(site, term.topology_key) for site in sites]
            case causes.Repelled(term):  # It may be the driver's own term against its executors.
                driver_sites = Sites(self._trial, "driver").of(causes.AntiAffinityUnmet(term))
                yield [_drop_terms(site, term.topology_key) for site in driver_sites]

    def _selecting_another_value(self, wanted: Requirement, site: Site, nodes: Rejection) -> Rung:
        present = {self._trial.cluster.node(name).labels.get(wanted.key) for name in nodes.nodes}
        values = sorted(value for value in present if value is not None)
        nearest = difflib.get_close_matches(wanted.values[0], values, n=1, cutoff=0)
        if site.file == "config":  # A job's entry beats the platform's.
            site = Site("job", (*self._spec, "nodeSelector", wanted.key), None)
        return [site.set(value) for value in nearest]

    def _without_affinity(self, unmet: Sequence[causes.Cause]) -> Iterator[Rung]:
        sites = list({it.path: it for cause in unmet for it in self._sites.of(cause)}.values())
        yield from self._other_capacity(sites)
        failed = {it.requirement for it in unmet if isinstance(it, causes.LabelMismatch)}
        yield [_drop_requirements(site, failed) for site in sites]

    def _other_capacity(self, sites: Sequence[Site]) -> Iterator[Rung]:
        may_choose = self._role == "executor" and self._trial.job.written_as == "Job"
        if may_choose and any(site.is_about_spot for site in sites):
            yield [Change("job", ("interruptible",), not self._trial.plan.on_spot)]


def _drop_requirements(site: Site, failed: set[Requirement | None]) -> Change:
    if site.is_about_spot:
        return site.set(None)
    terms = []
    for term in site.value["nodeSelectorTerms"]:
        kept = {
            group: [each for each in written if Requirement.parse(each) not in failed]
            for group, written in term.items()
        }
        terms.append({group: written for group, written in kept.items() if written})
    # A term with nothing left in it would match no node, where any node is meant.
    return site.set({"nodeSelectorTerms": terms} if failed and all(terms) else None)


def _soften_spread(site: Site, key: str) -> Change:
    others = [each for each in site.value if each["topologyKey"] != key]
    rule = next(each for each in site.value if each["topologyKey"] == key)
    soft = {name: value for name, value in rule.items() if name != "minDomains"}
    return site.set([*others, soft | {"whenUnsatisfiable": "ScheduleAnyway"}])


def _drop_terms(site: Site, key: str) -> Change:
    return site.set([each for each in site.value if each["topologyKey"] != key] or None)


def _resize_sidecar(
    site: Site, name: str | None, kind: str, resource: str, amount: str | None
) -> Change:
    def resized(container: Json) -> Json:
        old = container.get("resources", {})
        size = amount or old.get("requests", {}).get(resource) or _SIDECAR_SIZE.get(resource)
        kinds = [kind, *(["limits"] if resource in old.get("limits", {}) else [])]
        return container | {
            "resources": old | {k: old.get(k, {}) | {resource: size} for k in kinds}
        }

    return site.set([resized(each) if each["name"] == name else each for each in site.value])
