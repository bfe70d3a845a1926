import pytest

from orchestrator.diagnosis.refusals import find_refusal

ANSWER = 'pods "exec-1" is forbidden: exceeded quota: team, requested: pods=1, limited: pods=1'
CLIENT = "KubernetesClientException: Failure executing: POST at: https://10.96.0.1/api/v1/pods. "


@pytest.mark.parametrize(
    "line",
    [
        f"{CLIENT}Message: {ANSWER}. Received status: Status(apiVersion=v1, code=403).",
        f"{CLIENT}Message: Forbidden!Service account may have been revoked. {ANSWER}",
    ],
    ids=["Spark 4", "Spark 3.5"],
)
def test_the_api_servers_own_words_are_found(line):
    assert find_refusal(f"{line}\n\tat a.B.c(B.java:1)") == ANSWER


def test_a_jobs_own_output_is_no_refusal():
    assert find_refusal('row "7" is invalid, and access is forbidden') is None
