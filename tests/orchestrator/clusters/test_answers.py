import itertools

import pytest

from orchestrator.clusters.answers import Answers
from orchestrator.clusters.view import ClusterView
from tests.simulator.objects import node, pod, quota
from tests.simulator.workloads import nodes


def asking(view, results):
    answers, results = Answers(view), iter(results)

    async def ask():
        await view.snapshot()
        if isinstance(result := next(results), Exception):
            raise result
        return result

    return lambda **options: answers.get("question", ask, **options)


@pytest.mark.parametrize("change", [node("new"), pod(nodeName="n0"), quota({"pods": "1"})])
async def test_an_answer_lasts_until_the_cluster_changes(change):
    view = ClusterView(nodes(4))
    get = asking(view, itertools.count(1))
    assert [await get(), await get()] == [1, 1]
    view.cluster.add(change)
    assert [await get(max_age=3600), await get(), await get()] == [1, 2, 2]
    view.cluster.remove(change)
    assert await get() == 3


async def test_neither_a_failure_nor_the_lack_of_an_answer_lasts():
    get = asking(ClusterView(nodes(4)), [OSError(), None, "fits"])
    with pytest.raises(OSError):  # noqa: PT011
        await get()
    assert [await get(), await get(), await get()] == [None, "fits", "fits"]
