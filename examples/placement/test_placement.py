from orchestrator.check import check_files


def test_executors_land_on_batch_nodes():
    report = check_files("etl.yaml", cluster="cluster.yaml", config="berth.yaml")
    assert report.verdict == "fits", str(report)
    assert set(report.executor_nodes) == {"batch-1", "batch-2"}
