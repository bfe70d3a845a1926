"""Proposes changes to the rules on where a pod runs: selectors, affinities, spread and spot."""

from collections.abc import Iterable, Iterator, Sequence

from orchestrator.check.edits import Edit
from orchestrator.check.placed_job import PlacedJob
from orchestrator.check.remedies.outcome import Outcome
from orchestrator.check.remedies.ways import Harm, Way
from orchestrator.check.setting_locations import SettingLocation, SettingLocations
from orchestrator.spec.fields import Json
from orchestrator.spec.messages import closest_match
from simulator import Obstacle, Rejection, Requirement, causes
from simulator.rejections import PoolCause

_MAX_MISSPELLINGS = 10
# How alike two names must be, from 0 to 1, for one to be a misspelling of the other.
_NEAR_VALUE, _NEAR_KEY = 0.65, 0.85


class RuleChanges:
    """Builds the ways to change the rules of the pod that an obstacle stops. Some have no step."""

    def __init__(self, placed: PlacedJob, obstacle: Obstacle) -> None:
        self._placed = placed
        self._obstacle = obstacle
        self._locations = SettingLocations(placed, obstacle.role)
        # A job that will run on the nodes that it chose, if only later, is not sent elsewhere.
        self._may_move = not Outcome.of(placed).will_run

    def corrections(self) -> Iterator[Way]:
        """Yield a correction for each label that no node has, and that is close to one's label."""
        groups = self._obstacle.rejections
        if not (groups and self._may_move) or self._obstacle.limits:
            return
        for cause in groups[0].causes[:_MAX_MISSPELLINGS]:
            if not isinstance(cause, causes.LabelMismatch) or not (wanted := cause.requirement):
                continue
            if wanted.operator == "In" and all(cause in it.causes for it in groups):
                yield from self._corrections(cause, wanted)

    def for_selector(self, cause: causes.LabelMismatch, group: Rejection) -> Iterator[Way]:
        """Yield ways to make a group of nodes pass one entry of the node selector."""
        locations = self._written(cause)
        yield from self._toggle_interruptible(locations)
        if self._may_move and (wanted := cause.requirement):
            note = _leaves(str(wanted))
            if other := closest_match(wanted.values[0], self._values(wanted.key, [group]), 0):
                yield Way(Harm.CHANGE, [self._select(cause, wanted, other)], note)
            yield Way(Harm.CHANGE, [[it.set(None) for it in locations]], note)

    def for_affinity(self, unmet: Sequence[causes.Cause]) -> Iterator[Way]:
        """Yield ways to make a group of nodes pass all that it fails of the node affinity."""
        by_path = {it.path: it for cause in unmet for it in self._locations.of(cause)}
        yield from self._toggle_interruptible(by_path.values())
        failed = [it.requirement for it in unmet if isinstance(it, causes.LabelMismatch)]
        if self._may_move:
            edits = [_drop_requirements(location, failed) for location in by_path.values()]
            yield Way(Harm.CHANGE, [edits], _leaves(", ".join(str(it) for it in failed if it)))

    def for_cause(self, cause: causes.Cause | PoolCause) -> Iterator[Way]:
        """Yield ways past any other cause. There are none for one that no rule of the job's has."""
        locations = self._locations.of(cause)
        match cause:
            case causes.OtherNodeName(name) if self._may_move:
                yield Way(Harm.CHANGE, [[it.set(None) for it in locations]], _leaves(name))
            case causes.PortTaken():
                own = self._locations.to_set(locations, "hostNetwork")
                yield Way(Harm.CHANGE, [[it.set(False) for it in own]])
            case causes.NoTopologyLabel(rule) | causes.TooSkewed(rule):
                note = f"The pods may then be spread unevenly over {rule.topology_key}."
                edits = [_soften_spread(it, rule.topology_key) for it in locations]
                yield Way(Harm.CHANGE, [edits], note)
            case causes.AffinityUnmet(term) | causes.AntiAffinityUnmet(term):
                yield Way(Harm.CHANGE, [[_drop_terms(it, term.topology_key) for it in locations]])
            case causes.Repelled(term):  # It may be the driver's own term against its executors.
                own = SettingLocations(self._placed, "driver").of(causes.AntiAffinityUnmet(term))
                yield Way(Harm.CHANGE, [[_drop_terms(it, term.topology_key) for it in own]])

    def _corrections(self, cause: causes.LabelMismatch, wanted: Requirement) -> Iterator[Way]:
        groups, locations = self._obstacle.rejections, self._written(cause)
        values = self._values(wanted.key, groups)
        nearest = (closest_match(it, values, _NEAR_VALUE) for it in wanted.values[:20])
        if value := next(filter(None, nearest), None):
            note = f"No node has {wanted}, and {value} is the nearest value."
            yield Way(Harm.CORRECTION, [self._select(cause, wanted, value)], note)
        elif not values and cause.in_node_selector:
            value = wanted.values[0]
            labels = (it.labels for it in self._placed.cluster.state.nodes.nodes)
            keys = sorted({key for it in labels for key in it if it[key] == value})
            if key := closest_match(wanted.key, keys, _NEAR_KEY):
                note = f"No node has the label {wanted.key}, and {key} is the nearest."
                edits = [edit for it in locations for edit in _rename(it, wanted.key, key)]
                yield Way(Harm.CORRECTION, [edits], note)

    def _select(self, cause: causes.LabelMismatch, wanted: Requirement, value: str) -> list[Edit]:
        """Put `value` in place of the wanted ones, in the node selector or the node affinity."""
        locations = self._written(cause)
        if any(it.is_spot_rule for it in locations):
            return []
        if not cause.in_node_selector:
            return [_with_value(it, wanted, value) for it in locations]
        entries = self._locations.to_set(locations, "nodeSelector", wanted.key)
        return [it.set(value) for it in entries]

    def _written(self, cause: causes.LabelMismatch) -> list[SettingLocation]:
        """Find where a requirement is written, without the selector entries that it overrides."""
        locations, wanted = self._locations.of(cause), cause.requirement
        if cause.in_node_selector and wanted:
            return [it for it in locations if it.value in wanted.values]
        return locations

    def _values(self, key: str, groups: Iterable[Rejection]) -> list[str]:
        """List the values of a label on these nodes, and on their pools' new nodes."""
        values: set[str | None] = set()
        for group in groups:
            values.update(self._placed.cluster.node(it).labels.get(key) for it in group.nodes)
            values.update(group.pool_labels.get(key, ()))
        return sorted(filter(None, values))

    def _toggle_interruptible(self, locations: Iterable[SettingLocation]) -> Iterator[Way]:
        may_choose = self._obstacle.role == "executor" and self._placed.job.written_as == "Job"
        if may_choose and any(location.is_spot_rule for location in locations):
            to_spot = not self._placed.plan.on_spot
            kind = "spot nodes, which can be taken away" if to_spot else "nodes that cost more"
            edit = Edit("job", ("interruptible",), to_spot)
            yield Way(Harm.CHANGE, [[edit]], f"The executors then run on {kind}.")


def _leaves(rule: str) -> str:
    return (
        f"The pods are then no longer kept to the nodes that were chosen ({rule})." if rule else ""
    )


def _with_value(affinity: SettingLocation, wanted: Requirement, value: str) -> Edit:
    def changed(each: Json) -> Json:
        return each | {"values": [value]} if Requirement.parse(each) == wanted else each

    terms = [
        {group: list(map(changed, written)) for group, written in term.items()}
        for term in affinity.value["nodeSelectorTerms"]
    ]
    return affinity.set({"nodeSelectorTerms": terms})


def _rename(entry: SettingLocation, old: str, new: str) -> list[Edit]:
    *parent, last = entry.path  # In `sparkConf`, the label's name only ends the key.
    path = (*parent, str(last).removesuffix(old) + new)
    return [entry.set(None), Edit(entry.file, path, entry.value)]


def _drop_requirements(location: SettingLocation, failed: Sequence[Requirement | None]) -> Edit:
    if location.is_spot_rule:
        return location.set(None)
    terms = []
    for term in location.value["nodeSelectorTerms"]:
        kept = {
            group: [each for each in written if Requirement.parse(each) not in failed]
            for group, written in term.items()
        }
        terms.append({group: written for group, written in kept.items() if written})
    # An empty term matches no node. To allow every node, the whole affinity has to go.
    return location.set({"nodeSelectorTerms": terms} if failed and all(terms) else None)


def _soften_spread(location: SettingLocation, key: str) -> Edit:
    others = [each for each in location.value if each["topologyKey"] != key]
    rule = next(each for each in location.value if each["topologyKey"] == key)
    soft = {name: value for name, value in rule.items() if name != "minDomains"}
    return location.set([*others, soft | {"whenUnsatisfiable": "ScheduleAnyway"}])


def _drop_terms(location: SettingLocation, key: str) -> Edit:
    return location.set([each for each in location.value if each["topologyKey"] != key] or None)
