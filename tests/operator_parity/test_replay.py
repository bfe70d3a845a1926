"""Berth's pods against the recorded ones of the real operator, on a real API server."""

import pytest

from tests.operator_parity import recording
from tests.operator_parity.allowed import DIRECT, OPERATOR, RENDER
from tests.operator_parity.cluster import cluster_for
from tests.operator_parity.comparison import assert_alike
from tests.operator_parity.executors import executor_builder
from tests.operator_parity.through_berth import from_backend, predicted


@pytest.mark.parametrize("backend", [DIRECT, OPERATOR])
async def test_predicted_pods_are_the_operators(backend, monkeypatch):
    monkeypatch.delenv("BERTH_CONFIG", raising=False)
    manifests, recorded = recording.read()
    async with cluster_for(manifests) as plane:
        found = await predicted(backend, plane, manifests)
    assert_alike(manifests, recorded, found, backend, RENDER)


@pytest.mark.long
async def test_direct_makes_the_operators_pods_conf_and_objects(tmp_path):
    manifests, recorded = recording.read()
    async with cluster_for(manifests) as plane:
        with executor_builder(plane.url, tmp_path) as builder:
            found = await from_backend(DIRECT, plane, manifests, builder)
    assert_alike(manifests, recorded, found, DIRECT)
