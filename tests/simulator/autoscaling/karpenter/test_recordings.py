"""Replays what the real Karpenter chose for random NodePools, DaemonSets and pods."""

import gzip
import json
from pathlib import Path

import pytest

from simulator import Cluster
from simulator.autoscaling.karpenter.provider import Karpenter

RECORDING = Path(__file__).parents[3] / "data" / "karpenter.jsonl.gz"


@pytest.fixture(scope="module")
def cases():
    with gzip.open(RECORDING) as lines:
        return list(map(json.loads, lines))


def with_catalogue(case):
    types, keys = case["instanceTypes"], case["wellKnownLabels"]
    return Cluster.from_objects(case["objects"], instance_types=types, well_known_labels=keys)


def test_every_pool_and_list_of_candidates_is_karpenters(cases):
    ours, theirs = [], []
    for case in cases:
        cluster = with_catalogue(case)
        for probe in case["probes"]:
            new = cluster.new_node_for(probe["pod"])
            ours.append((new.pool, new.instance_types) if new else (None, None))
            theirs.append((probe["pool"], probe["instanceTypes"]))
    assert len(theirs) == 1000
    assert ours == theirs


@pytest.mark.long
def test_a_pod_gets_a_node_that_takes_it_or_else_every_pool_says_why_not(cases):
    for case in cases:
        cluster = with_catalogue(case)
        state, karpenter = cluster.state, Karpenter(cluster.autoscalers.karpenter)
        for pod in (cluster.candidate(probe["pod"]) for probe in case["probes"]):
            offers = list(karpenter.offers(state, pod, 5))
            assert all(offer.template.takes(state, pod) for offer in offers)
            reasons = (
                len(list(karpenter.rejections(state, pod)))
                + len({it.pool for it in karpenter.limits(state, pod)})
                + len(list(karpenter.doubts(state, pod)))
            )
            assert (reasons == len(karpenter.objects.pools)) == (not offers)


def test_with_no_catalogue_no_pod_that_would_get_a_node_is_refused(cases):
    refused = 0
    for case in cases[50:]:
        informed, blind = with_catalogue(case), Cluster.from_objects(case["objects"])
        for probe in case["probes"]:
            pod = blind.candidate(probe["pod"])
            if not any(Karpenter(blind.autoscalers.karpenter).doubts(blind.state, pod)):
                refused += 1
                karpenter = Karpenter(informed.autoscalers.karpenter)
                assert not list(karpenter.offers(informed.state, pod, 1)), probe
    assert refused > 100
