import pytest

from orchestrator import InvalidInput, read_jobs


def job_with(line):
    (job,) = read_jobs(f"main: local:///etl.py\n{line}\n".encode(), "job.yaml").jobs
    return job


@pytest.mark.parametrize("typed", ["off", "Off", "false"])
def test_sizing_is_off_however_yaml_spells_it(typed):
    assert job_with(f"sizing: {typed}").sizing == "off"


@pytest.mark.parametrize("typed", ["0", "32"])
def test_a_cap_that_no_pod_could_keep_is_refused(typed):
    with pytest.raises(InvalidInput) as refused:
        job_with(f"sizingCap: {typed}")
    (fault,) = refused.value.faults
    assert (fault.field, "A bare number is MiB" in fault.fix) == ("sizingCap", True)
    assert job_with("sizingCap: 32Gi").sizing_cap == "32768m"
