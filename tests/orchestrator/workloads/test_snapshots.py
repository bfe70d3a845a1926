from pathlib import Path

import pytest

from orchestrator.errors import InvalidInput
from orchestrator.spec import Config
from orchestrator.workloads import load_snapshots


def test_the_flag_and_each_cluster_that_lacks_a_snapshot_are_refused_together(tmp_path):
    clusters = {"east": {"context": "my prod"}, "west": {"snapshot": str(tmp_path / "gone.yaml")}}
    with pytest.raises(InvalidInput) as caught:
        load_snapshots(Config.model_validate({"clusters": clusters}), Path("cluster.yaml"))
    flag, east, west = caught.value.faults
    assert (flag.field, east.field) == ("--cluster", "clusters.east")
    assert "`berth snapshot --context 'my prod' > east-snapshot.yaml`" in east.fix
    assert west.source.endswith("gone.yaml")
