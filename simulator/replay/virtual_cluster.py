"""One cluster of a replay: its control plane, and what admission knows of it."""

from collections.abc import Callable, Hashable
from dataclasses import replace

from simulator.admission import Ledger, prepare
from simulator.admission.member import Member
from simulator.gang.placement import Verdict, may_launch, place
from simulator.replay.clock import Clock
from simulator.replay.control_plane import ControlPlane
from simulator.replay.headroom import Headroom
from simulator.replay.scenario import Blueprint, NamedCluster, Settings


class VirtualCluster:
    """Calls `on_change` whenever it gains or loses a node."""

    def __init__(
        self, given: NamedCluster, settings: Settings, clock: Clock, on_change: Callable[[], None]
    ) -> None:
        self.name, self._pools, self._on_change = given.name, given.pools, on_change
        settings = replace(settings, pools=given.pools)
        self.plane = ControlPlane(given.cluster, settings, clock, self.nodes_changed, given.name)
        self.live = Ledger()
        self.headroom = Headroom(self.plane.cluster)
        self._is_never: dict[Hashable, bool] = {}

    def nodes_changed(self) -> None:
        self._is_never.clear()
        self.headroom.nodes_changed()
        self._on_change()

    def member(self, *, all_fit: bool) -> Member:
        """Return the cluster as the next cycle of admission sees it."""
        if not all_fit:
            prepare(self.plane.cluster)
        return Member(self.name, self.plane.cluster, self.live, self._pools, all_fit=all_fit)

    def never_fits(self, blueprint: Blueprint) -> bool:
        """Whether these pods would have no place even if the cluster were idle."""
        if blueprint.shape not in self._is_never:
            asked = self.plane.cluster, blueprint.gang_of("trial"), self._pools
            is_never = not may_launch(*asked) and place(*asked).verdict is Verdict.NEVER
            self._is_never[blueprint.shape] = is_never
        return self._is_never[blueprint.shape]
