"""The one table of plugins, in kube-scheduler's order and with its weights.

To add a plugin, write its module and give it a row in `PLUGINS`. Nothing else has to be told.
"""

from collections.abc import Callable

from simulator.causes import AntiAffinityUnmet, PortTaken, Repelled
from simulator.model.pod import Candidate
from simulator.model.state import ClusterState
from simulator.plugins import (
    balanced_allocation,
    image_locality,
    inter_pod_affinity,
    node_affinity,
    node_name,
    node_ports,
    node_resources_fit,
    node_unschedulable,
    node_volume_limits,
    pod_topology_spread,
    shared_claims,
    taint_toleration,
    volume_binding,
    volume_restrictions,
    volume_zone,
)
from simulator.plugins.base import Dependency, Exclusions, Filter, Plugin, Scorer


class Registry:
    """Plugins, with their filters and scorers grouped by how far their answers can be reused."""

    def __init__(self, *plugins: Plugin) -> None:
        self.plugins = plugins
        self.filters = (
            *(it.pre_filter for it in plugins if it.pre_filter),
            *(it.filter for it in plugins if it.filter),
        )
        self.node_filters = tuple(it for it in self.filters if it.depends_on is Dependency.NODE)
        """Cached for as long as the nodes stay the same."""
        self.dynamic_filters = tuple(
            it
            for it in self.filters
            if it not in self.node_filters and it.run is not node_resources_fit.filter_nodes
        )
        """Run afresh whenever they are active. NodeResourcesFit is in neither group: that requests
        must fit is the arithmetic which the fast paths themselves do."""

        self.scorers = tuple(it.scorer for it in plugins if it.scorer)
        self.node_scorers = tuple(it for it in self.scorers if it.depends_on is Dependency.NODE)
        """Cached like `node_filters`: their scores or, if normalized, whether they are active."""
        self.ranked_scorers = {
            it: it.run_on_node
            for it in self.scorers
            if it.depends_on is Dependency.REQUESTS and it.run_on_node
        }
        """Kept up to date by `simulator.ranking`. Each maps to its way to score one node."""
        self.dynamic_scorers = tuple(
            it for it in self.scorers if it not in (*self.node_scorers, *self.ranked_scorers)
        )
        """Run afresh whenever they are active."""

        self.filters_without_volumes = tuple(
            it for it in self.dynamic_filters if not it.needs_volumes
        )
        self.scorers_without_volumes = tuple(
            it for it in self.dynamic_scorers if not it.needs_volumes
        )


def _volume_filter(
    run: Callable[[ClusterState, Candidate], Exclusions],
    is_active: Callable[[ClusterState, Candidate], bool],
    also_reads: Dependency = Dependency.NODE,
    *,
    reports_every_cause: bool = False,
) -> Filter:
    """Declare a filter that reads storage objects. Binding more pods lifts none of its causes."""
    return Filter(
        run,
        Dependency.OTHER_OBJECTS | also_reads,
        is_active,
        lasting_causes=(object,),
        reports_every_cause=reports_every_cause,
        needs_volumes=True,
        reads_selected_pods=also_reads is Dependency.PODS_ON_OTHER_NODES,
    )


PLUGINS = Registry(
    Plugin("NodeUnschedulable", filter=Filter(node_unschedulable.filter_nodes, Dependency.NODE)),
    Plugin("NodeName", filter=Filter(node_name.filter_nodes, Dependency.NODE)),
    Plugin(
        "TaintToleration",
        filter=Filter(taint_toleration.filter_nodes, Dependency.NODE),
        scorer=Scorer(
            taint_toleration.score,
            Dependency.NODE,
            weight=3,
            is_active=taint_toleration.is_scorer_active,
        ),
    ),
    Plugin(
        "NodeAffinity",
        pre_filter=Filter(node_affinity.pre_filter, Dependency.NODE),
        filter=Filter(node_affinity.filter_nodes, Dependency.NODE),
        scorer=Scorer(
            node_affinity.score, Dependency.NODE, weight=2, is_active=node_affinity.is_scorer_active
        ),
    ),
    Plugin(
        "NodePorts",
        filter=Filter(
            node_ports.filter_nodes,
            Dependency.PODS_ON_NODE,
            is_active=node_ports.is_filter_active,
            lasting_causes=(PortTaken,),
            open_groups=node_ports.open_groups,
            capacity=node_ports.capacity,
            reads_selected_pods=True,
        ),
    ),
    Plugin(
        "NodeResourcesFit",
        filter=Filter(
            node_resources_fit.filter_nodes, Dependency.REQUESTS, reports_every_cause=True
        ),
        scorer=Scorer(
            node_resources_fit.score,
            Dependency.REQUESTS,
            is_normalized=False,
            run_on_node=node_resources_fit.score_on,
        ),
    ),
    Plugin(
        "VolumeRestrictions",
        pre_filter=_volume_filter(
            volume_restrictions.pre_filter, volume_restrictions.has_unusable_claim
        ),
        filter=_volume_filter(
            volume_restrictions.filter_nodes,
            volume_restrictions.is_filter_active,
            Dependency.PODS_ON_OTHER_NODES,
        ),
    ),
    Plugin(
        "NodeVolumeLimits",
        filter=_volume_filter(
            node_volume_limits.filter_nodes,
            node_volume_limits.is_filter_active,
            Dependency.PODS_ON_NODE,
        ),
    ),
    Plugin(
        "VolumeBinding",
        pre_filter=_volume_filter(
            volume_binding.pre_filter, volume_restrictions.has_unusable_claim
        ),
        filter=_volume_filter(
            volume_binding.filter_nodes,
            volume_binding.is_filter_active,
            Dependency.PODS_ON_OTHER_NODES,
            reports_every_cause=True,
        ),
    ),
    Plugin(
        "VolumeZone",
        pre_filter=_volume_filter(volume_zone.pre_filter, volume_restrictions.has_unusable_claim),
        filter=_volume_filter(volume_zone.filter_nodes, volume_zone.is_filter_active),
    ),
    Plugin(
        "PodTopologySpread",
        filter=Filter(
            pod_topology_spread.filter_nodes,
            Dependency.PODS_ON_OTHER_NODES,
            is_active=pod_topology_spread.is_filter_active,
            topology_keys=pod_topology_spread.topology_keys,
            open_groups=pod_topology_spread.open_groups,
            capacity=pod_topology_spread.capacity,
            reads_selected_pods=True,
        ),
        scorer=Scorer(
            pod_topology_spread.score,
            Dependency.PODS_ON_OTHER_NODES,
            weight=2,
            is_active=pod_topology_spread.is_scorer_active,
        ),
    ),
    Plugin(
        "InterPodAffinity",
        filter=Filter(
            inter_pod_affinity.filter_nodes,
            Dependency.PODS_ON_OTHER_NODES | Dependency.OTHER_OBJECTS,
            is_active=inter_pod_affinity.is_filter_active,
            is_activated_by=inter_pod_affinity.has_required_anti_affinity,
            lasting_causes=(AntiAffinityUnmet, Repelled),
            topology_keys=inter_pod_affinity.topology_keys,
            open_groups=inter_pod_affinity.open_groups,
            capacity=inter_pod_affinity.capacity,
            reads_selected_pods=True,
        ),
        scorer=Scorer(
            inter_pod_affinity.score,
            Dependency.PODS_ON_OTHER_NODES | Dependency.OTHER_OBJECTS,
            weight=2,
            is_active=inter_pod_affinity.is_scorer_active,
        ),
    ),
    Plugin(
        "NodeResourcesBalancedAllocation",
        scorer=Scorer(
            balanced_allocation.score,
            Dependency.REQUESTS,
            is_normalized=False,
            run_on_node=balanced_allocation.score_on,
        ),
    ),
    Plugin(
        "ImageLocality", scorer=Scorer(image_locality.score, Dependency.NODE, is_normalized=False)
    ),
    Plugin(
        "SharedClaims",  # Berth's own, for planned pods.
        filter=_volume_filter(
            shared_claims.filter_nodes,
            shared_claims.is_filter_active,
            Dependency.PODS_ON_OTHER_NODES,
        ),
        scorer=Scorer(
            shared_claims.score,
            Dependency.PODS_ON_NODE | Dependency.OTHER_OBJECTS,
            weight=100,  # It outweighs all the others.
            is_active=shared_claims.is_scorer_active,
            needs_volumes=True,
        ),
    ),
)
