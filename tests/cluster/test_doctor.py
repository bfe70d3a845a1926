import pytest

from orchestrator.doctor import run_checks
from tests.cluster.accounts import DRIVER, create_accounts
from tests.support.servers import config_of

pytestmark = pytest.mark.asyncio(loop_scope="session")


@pytest.mark.usefixtures("operator")
async def test_the_real_operator_answers_the_probe_and_no_pod_comes_of_it(lab):
    await create_accounts(lab, "operator")
    defaults = {"serviceAccount": DRIVER}
    config = config_of(backend="operator", namespace=lab.namespace, defaults=defaults)
    findings = {each.check: each async for each in run_checks(config, lab.site.kubeconfig)}
    assert {each.status for each in findings.values()} == {"ok"}
    assert "It is off" in findings[f"webhook in {lab.namespace}"].message
    assert f"operator in {lab.namespace}" in findings
    assert lab.pods == {}
