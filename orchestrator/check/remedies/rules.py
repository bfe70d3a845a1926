"""Proposes changes to the rules on where a pod runs: selectors, affinities, spread and spot."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from orchestrator.check.edits import Edit
from orchestrator.check.placed_job import PlacedJob
from orchestrator.check.remedies.node_labels import known_labels, required_labels
from orchestrator.check.remedies.outcome import Outcome
from orchestrator.check.remedies.spelling import is_typo, similar_keys
from orchestrator.check.remedies.ways import Harm, Way
from orchestrator.check.setting_locations import SettingLocation, SettingLocations
from orchestrator.spec.fields import Json, RoleName
from orchestrator.spec.messages import closest_match
from simulator import Rejection, Requirement, Verdict, causes, volume_causes
from simulator.autoscaling.karpenter.labels import ARCH
from simulator.autoscaling.karpenter.requirements import key_of
from simulator.rejections import PoolCause

_MAX_VALUES, _MAX_KEYS = 20, 3
_NEAR_VALUE = 0.65  # How alike two values must be, from 0 to 1, for one to be tried first.


class RuleChanges:
    """Builds the ways to change the rules of one role's pod. Some have no step."""

    def __init__(self, placed: PlacedJob, role: RoleName) -> None:
        self._placed = placed
        self._role = role
        self._locations = SettingLocations(placed, role)
        # A job that will run on the nodes that it chose, if only later, is not sent elsewhere.
        self._may_move = not Outcome.of(placed).will_run

    def corrections(self) -> Iterator[Way]:
        """Yield ways to require a label that nodes do have, and that is close to the pod's."""
        if not (self._may_move and (required := required_labels(self._placed, self._role))):
            return
        known = known_labels(self._placed)
        for wanted, in_selector in required.items():
            cause = causes.LabelMismatch(wanted, in_selector)
            values = known.get(wanted.key, set())
            if is_absent := values.isdisjoint(wanted.values):
                yield from self._with_near_value(cause, wanted, sorted(values))
            if is_absent or self._placed.verdict is Verdict.NEVER:
                yield from self._with_near_key(cause, wanted, known)

    def for_selector(self, cause: causes.LabelMismatch, group: Rejection) -> Iterator[Way]:
        """Yield ways to make a group of nodes pass one entry of the node selector."""
        locations = self._written(cause)
        yield from self._toggle_interruptible(locations)
        if self._may_move and (wanted := cause.requirement):
            note = _leaving_note(wanted)
            values = sorted(filter(None, self._placed.label_values(wanted.key, group)))
            if other := closest_match(wanted.values[0], values, 0):
                yield Way(Harm.CHANGE, [self._select(cause, wanted, other)], note)
            yield Way(Harm.CHANGE, [[it.set(None) for it in locations]], note)

    def for_affinity(self, unmet: Sequence[causes.Cause]) -> Iterator[Way]:
        """Yield ways to make a group of nodes pass all that it fails of the node affinity."""
        by_path = {it.path: it for cause in unmet for it in self._locations.of(cause)}
        yield from self._toggle_interruptible(by_path.values())
        failed = [it.requirement for it in unmet if isinstance(it, causes.LabelMismatch)]
        if self._may_move:
            edits = [_drop_requirements(location, failed) for location in by_path.values()]
            yield Way(Harm.CHANGE, [edits], _leaving_note(*filter(None, failed)))

    def for_cause(self, cause: causes.Cause | PoolCause) -> Iterator[Way]:
        """Yield ways past any other cause. There are none for one that no rule of the job's has."""
        locations = self._locations.of(cause)
        match cause:
            case causes.OtherNodeName(name) if self._may_move:
                yield Way(Harm.CHANGE, [[it.set(None) for it in locations]], _leaving_note(name))
            case volume_causes.VolumeElsewhere(claim) if claim.volume and claim.volume.affinity:
                yield from self._to_volume(claim.name, claim.volume.affinity[0].requirements)
            case volume_causes.OtherVolumeZone(claim, requirement):
                yield from self._to_volume(claim.name, [requirement])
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

    def _with_near_value(
        self, cause: causes.LabelMismatch, wanted: Requirement, values: Sequence[str]
    ) -> Iterator[Way]:
        nearest = (closest_match(it, values, _NEAR_VALUE) for it in wanted.values[:_MAX_VALUES])
        if value := _meant(wanted, values):
            note = f"No node has {wanted}, and {value} is the nearest value."
            yield Way(Harm.CORRECTION, [self._select(cause, wanted, value)], note)
        elif value := next(filter(None, nearest), None):
            yield Way(Harm.NEAR_CHANGE, [self._select(cause, wanted, value)], _leaving_note(wanted))

    def _with_near_key(
        self, cause: causes.LabelMismatch, wanted: Requirement, known: Mapping[str, set[str]]
    ) -> Iterator[Way]:
        locations = self._written(cause)
        if any(it.is_spot_rule for it in locations):
            return
        for key in similar_keys(wanted.key, known)[:_MAX_KEYS]:
            each = (wanted._replace(values=(it,)) for it in wanted.values[:_MAX_VALUES])
            if values := tuple(filter(None, (_meant(it, sorted(known[key])) for it in each))):
                new = Requirement(key, "In", values)
                if cause.in_node_selector:
                    edits = [edit for it in locations for edit in _rename(it, wanted.key, new)]
                else:
                    edits = [_with_requirement(it, wanted, new) for it in locations]
                note = f"Of the labels that nodes have, {new} is the nearest to {wanted}."
                yield Way(Harm.CORRECTION, [edits], note)

    def _to_volume(self, claim: str, place: Iterable[Requirement]) -> Iterator[Way]:
        """Yield a way to select a volume's place, for each of the pod's rules that excludes it."""
        places = {key_of(it): it.values for it in place if it.operator == "In"}
        for wanted, in_selector in required_labels(self._placed, self._role).items():
            values = places.get(key_of(wanted))
            if self._may_move and values and not any(map(wanted.accepts, values)):
                edits = self._select(causes.LabelMismatch(wanted, in_selector), wanted, values[0])
                note = (
                    f"The {self._role} asks for {wanted}, but the claim {claim} is in {values[0]}."
                )
                yield Way(Harm.NEAR_CHANGE, [edits], f"{note} {_leaving_note(wanted)}")

    def _select(self, cause: causes.LabelMismatch, wanted: Requirement, value: str) -> list[Edit]:
        """Put `value` in place of the wanted ones, in the node selector or the node affinity."""
        locations = self._written(cause)
        if any(it.is_spot_rule for it in locations):
            return []
        if not cause.in_node_selector:
            new = wanted._replace(values=(value,))
            return [_with_requirement(it, wanted, new) for it in locations]
        entries = self._locations.to_set(locations, "nodeSelector", wanted.key)
        return [it.set(value) for it in entries]

    def _written(self, cause: causes.LabelMismatch) -> list[SettingLocation]:
        """Find where a requirement is written, without the selector entries that it overrides."""
        locations, wanted = self._locations.of(cause), cause.requirement
        if cause.in_node_selector and wanted:
            return [it for it in locations if it.value in wanted.values]
        return locations

    def _toggle_interruptible(self, locations: Iterable[SettingLocation]) -> Iterator[Way]:
        may_choose = self._role == "executor" and self._placed.job.written_as == "Job"
        if may_choose and any(location.is_spot_rule for location in locations):
            to_spot = not self._placed.plan.on_spot
            kind = "spot nodes, which can be taken away" if to_spot else "nodes that cost more"
            edit = Edit("job", ("interruptible",), to_spot)
            yield Way(Harm.CHANGE, [[edit]], f"The executors then run on {kind}.")


def _meant(wanted: Requirement, values: Sequence[str]) -> str | None:
    """Return the value that a requirement has, or else one that it misspells."""
    written = wanted.values[:_MAX_VALUES]
    exact = (it for it in values if it in written)
    misspelt = (it for it in values if any(is_typo(each, it) for each in written))
    return next(exact, None) or next(misspelt, None)


def _leaving_note(*rules: Requirement | str) -> str:
    if not rules:
        return ""
    names = ", ".join(map(str, rules))
    note = f"The pods are then no longer kept to the nodes that were chosen ({names})."
    if any(isinstance(it, Requirement) and key_of(it) == ARCH for it in rules):
        note += " The image must be built for the architecture that they get."
    return note


def _with_requirement(affinity: SettingLocation, old: Requirement, new: Requirement) -> Edit:
    def changed(each: Json) -> Json:
        is_old = Requirement.parse(each) == old
        return each | {"key": new.key, "values": list(new.values)} if is_old else each

    terms = [
        {group: list(map(changed, written)) for group, written in term.items()}
        for term in affinity.value["nodeSelectorTerms"]
    ]
    return affinity.set({"nodeSelectorTerms": terms})


def _rename(entry: SettingLocation, old: str, new: Requirement) -> list[Edit]:
    *parent, last = entry.path  # In `sparkConf`, the label's name only ends the key.
    path = (*parent, str(last).removesuffix(old) + new.key)
    return [entry.set(None), Edit(entry.file, path, new.values[0])]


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
