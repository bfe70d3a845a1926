"""Sorts waiting jobs into lines by what they need, so that no number of them hides another job.

Jobs of one queue that need the same get the same answer from admission. So a cycle looks only at
the first few of each line, and its cost follows the number of lines and not of jobs.
"""

import hashlib
from collections.abc import Hashable, Mapping
from dataclasses import replace

from simulator.cluster import Cluster
from simulator.gang.gang import Gang

LINE_DEPTH = 16
"""How many jobs of a line one cycle looks at.

While a line has more, a cycle launches at most this many jobs in all, or it could pass the rest.
"""


def line_of(queue: str, gang: Gang, shape: Hashable) -> str:
    """Return a key that is equal for jobs of a queue that need the same room on the same nodes.

    Names, images, variables and Spark's conf don't count. Nor do labels, unless the pods have rules
    about other pods: then only jobs of an equal `shape` share a line.
    """
    pods = gang.pods(Cluster())
    needs: object = shape
    if not any(pod.footprint.terms or pod.constraints.spread for pod in pods):
        roles = [(it.footprint, replace(it.constraints, images=()), it.volumes) for it in pods]
        needs = roles, gang.executors, gang.needed
    return hashlib.sha256(repr((queue, needs)).encode()).hexdigest()[:24]


def line_among(lines: Mapping[str, str]) -> str:
    """Return the key of a job that has these lines, by the name of each cluster that it may use."""
    if len(lines) == 1 and "" in lines:
        return lines[""]
    return hashlib.sha256(repr(sorted(lines.items())).encode()).hexdigest()[:24]
