"""The answer to "will it run?", as JSON and as text."""

import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby

from orchestrator.check.formatting import format_count, format_names
from orchestrator.check.new_nodes import NewNodes
from orchestrator.errors import Reason
from orchestrator.spec.fields import Json
from orchestrator.text_table import table
from simulator import Verdict

_MEANINGS = {
    Verdict.FITS: "the driver and all executors have a place now",
    Verdict.PARTIAL: "the driver and enough executors to start have a place now",
    Verdict.SCALE_UP: "the job has a place once a node pool grows",
    Verdict.UNKNOWN: "the job has no place, but something that is not modelled could change that",
    Verdict.WAIT: "the job has no place now, but will have",
    Verdict.NEVER: "the job cannot run on this cluster as it is",
}


@dataclass(frozen=True)
class Report:
    """What a check found: the verdict, where the pods would go, and what stands in their way.

    `executor_nodes` counts executors by node. `reasons` may hold warnings even if the job fits.
    `unmodelled` names what could change the verdict but is not simulated. `new_nodes` are those
    that pools add, and `executors_after_scale_up` how many executors of a `partial` job then have
    a place. `victims` are the pods that it preempts, as `namespace/name`. `warnings` are about the
    job's file, and about what Berth can't see. `str()` gives the text that `berth check` prints.

    With `clusters` in the config, it is the report of the `cluster` that the job would go to, and
    `clusters` holds that of each one that it may use. `room` is how many such executors fit there.
    """

    name: str
    verdict: Verdict
    driver_node: str | None
    executors_wanted: int
    executor_nodes: Mapping[str, int]
    reasons: tuple[Reason, ...]
    unmodelled: tuple[str, ...]
    new_nodes: tuple[NewNodes, ...] = ()
    victims: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    executors_after_scale_up: int | None = None
    cluster: str | None = None
    room: int | None = None
    clusters: tuple["Report", ...] = ()

    @property
    def launches(self) -> bool:
        """Whether Berth would launch the job now: true unless it is `wait` or `never`."""
        return self.verdict.launches

    @property
    def executors_placed(self) -> int:
        return sum(self.executor_nodes.values())

    def to_json(self) -> Json:
        content: Json = {
            "name": self.name,
            "verdict": self.verdict.value,
            "summary": f"{self.executors_placed} of {self.executors_wanted} executors placed",
            "driver": {"node": self.driver_node},
            "executors": {
                "wanted": self.executors_wanted,
                "placed": self.executors_placed,
                "nodes": dict(self.executor_nodes),
                "afterScaleUp": self.executors_after_scale_up,
            },
            "reasons": [reason.to_json() for reason in self.reasons],
            "unmodelled": list(self.unmodelled),
            "newNodes": [each.to_json() for each in self.new_nodes],
            "victims": list(self.victims),
            "warnings": list(self.warnings),
        }
        if self.cluster:
            content |= {"cluster": self.cluster, "room": self.room}
        if self.clusters:
            content["clusters"] = [each.to_json() for each in self.clusters]
        return content

    @classmethod
    def from_json(cls, content: Json) -> "Report":
        return cls(
            name=content["name"],
            verdict=Verdict(content["verdict"]),
            driver_node=content["driver"]["node"],
            executors_wanted=content["executors"]["wanted"],
            executor_nodes=content["executors"]["nodes"],
            reasons=tuple(Reason(r["code"], r["message"], r["remedy"]) for r in content["reasons"]),
            unmodelled=tuple(content["unmodelled"]),
            # An older server sends none of the rest.
            new_nodes=tuple(map(NewNodes.from_json, content.get("newNodes", ()))),
            victims=tuple(content.get("victims", ())),
            warnings=tuple(content.get("warnings", ())),
            executors_after_scale_up=content["executors"].get("afterScaleUp"),
            cluster=content.get("cluster"),
            room=content.get("room"),
            clusters=tuple(map(cls.from_json, content.get("clusters", ()))),
        )

    def __str__(self) -> str:
        if len(self.clusters) < 2:
            return "\n\n".join(self._paragraphs())
        outcome = f"it would go to {self.cluster}" if self.launches else "no cluster takes it now"
        if self.verdict is Verdict.NEVER:
            outcome = "every cluster refuses it"
        rows = [(f"  {it.cluster}", it.verdict.value, it._room_text()) for it in self.clusters]
        overview = f"{self.name}: {self.verdict} ({outcome})\n{table(rows)}"
        return "\n\n".join([overview, *map(str, self.clusters)])

    def _room_text(self) -> str:
        if self.room is None:
            return f"({self.reasons[0].code})" if self.reasons else ""
        return f"room for {format_count(self.room, 'executor')}"

    def _paragraphs(self) -> Iterator[str]:
        title = f"{self.name} on {self.cluster}" if self.cluster else self.name
        if self.cluster and self.room is None:  # Its pods could not even be tried there.
            yield f"{title}: {self.verdict}"
        else:
            yield f"{title}: {self.verdict} ({_MEANINGS[self.verdict]})\n{self._places_text()}"
        for remedy, reasons in groupby(self.reasons, lambda reason: reason.remedy):
            yield from (reason.message for reason in reasons)
            yield f"Remedy:\n{textwrap.indent(remedy, '  ')}"
        if self.unmodelled:
            yield "\n- ".join(["Not modelled:", *self.unmodelled])

    def _places_text(self) -> str:
        busiest = sorted(self.executor_nodes.items(), key=lambda entry: -entry[1])
        nodes = format_names([f"{count} on {node}" for node, count in busiest], 4)
        grown = self.executors_after_scale_up or 0
        return (
            f"  driver     {self.driver_node or 'no place'}\n"
            f"  executors  {self.executors_placed} of {self.executors_wanted}"
            + (f": {nodes}" if nodes else "")
            + (f"; {grown} once pools grow" if grown > self.executors_placed else "")
            + "".join(f"\n  new nodes  {each}" for each in self.new_nodes)
            + (f"\n  preempts   {format_names(self.victims, 5)}" if self.victims else "")
        )
