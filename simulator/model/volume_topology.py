"""Which nodes a volume can reach, among them those that a pool has yet to make.

A CSI driver adds its own topology labels once it runs on a node. So a pool's new node is judged by
the standard label that says the same, and passes wherever its labels can't tell.
"""

from collections import defaultdict

from simulator.model.labels import HOSTNAME, REGION, TOPOLOGY_ALIASES, ZONE, Requirement, Selector
from simulator.model.node import Node
from simulator.model.node_table import NodeTable, cached_on_table
from simulator.model.storage_objects import Terms
from simulator.model.types import Mask

_STANDARD_LABELS = {**TOPOLOGY_ALIASES, ZONE: ZONE, REGION: REGION}
_NODE_NAME_ENDINGS = ("/node", "/nodename", "/hostname")


def reached(nodes: NodeTable, terms: Terms | None) -> Mask:
    """Return the nodes that match any of the terms. None matches them all."""
    mask = nodes.all_nodes()
    if terms is not None:
        mask[:] = False
        mask[reached_rows(nodes, terms)] = True
    return mask


def reached_rows(nodes: NodeTable, terms: Terms | None) -> list[int]:
    """Return the rows of `reached`. For a volume on one node, it looks at no other."""
    if terms is None:
        return list(range(len(nodes)))
    rows = {row for term in terms for row in _existing_rows(nodes, term)}
    if new_rows := _new_rows(nodes):
        standard = for_new_nodes(terms)
        rows.update(row for row in new_rows if _may_match(nodes.nodes[row], terms, standard))
    return sorted(rows)


def for_new_nodes(terms: Terms) -> Terms:
    """Return the terms in standard labels, without the requirements that have no such form."""
    return tuple(Selector(tuple(filter(None, map(_standard, it.requirements)))) for it in terms)


def _standard(requirement: Requirement) -> Requirement | None:
    if requirement.key.lower().endswith(_NODE_NAME_ENDINGS):
        return requirement._replace(key=HOSTNAME)
    # Azure's driver gives an empty zone to a disk that has none, and the nodes' label is a number.
    if (key := _STANDARD_LABELS.get(requirement.key)) and "" not in requirement.values:
        return requirement._replace(key=key)
    return None


def _may_match(node: Node, terms: Terms, standard: Terms) -> bool:
    labels = node.labels
    return any(
        all(
            it.accepts(labels[it.key])
            for it in (*term.requirements, *same.requirements)
            if it.key in labels
        )
        for term, same in zip(terms, standard, strict=True)
    )


def _existing_rows(nodes: NodeTable, term: Selector) -> list[int]:
    first = next((it for it in term.requirements if it.operator == "In"), None)
    if first is None:
        rows = list(range(len(nodes)))
    else:
        by_value = _rows_by_value(nodes, first.key)
        rows = [row for value in first.values for row in by_value.get(value, ())]
        if len(term.requirements) == 1:
            return rows
    return [row for row in rows if term.matches(nodes.nodes[row].labels)]


@cached_on_table
def _rows_by_value(nodes: NodeTable, key: str) -> dict[str | None, list[int]]:
    rows = defaultdict(list)
    for row, node in enumerate(nodes.nodes):
        rows[node.labels.get(key)].append(row)
    return dict(rows)


@cached_on_table
def new_nodes(nodes: NodeTable) -> Mask:
    """Return the nodes that a pool has yet to make."""
    return nodes.where(lambda node: node.pool is not None)


@cached_on_table
def _new_rows(nodes: NodeTable) -> list[int]:
    return [row for row, node in enumerate(nodes.nodes) if node.pool is not None]
