import pytest

from orchestrator.doctor.rights import (
    check_feature_rights,
    check_placement_rights,
    check_queue_limit_rights,
    check_ui_rights,
)
from orchestrator.kube import Kube
from tests.support.accounts import account_that_may
from tests.support.specs import plan_of

pytestmark = pytest.mark.asyncio(loop_scope="session")


async def test_each_optional_right_is_a_warning_that_says_what_is_lost(plane, namespace):
    kubeconfig = await account_that_may(plane, namespace, ["list", "watch"], "nodes", "pods")
    async with Kube.connect(str(kubeconfig)) as kube:
        first, *others = [each async for each in check_placement_rights(kube)]
    assert (first.check, first.status) == ("placement", "ok")
    assert {each.status for each in others} == {"warning"}
    said = "\n".join(each.message for each in others)
    assert "volumeattachments.storage.k8s.io, so its verdicts leave out where volumes" in said
    assert "configmaps named cluster-autoscaler-status in kube-system" in said
    assert "karpenter" not in said.lower()  # This cluster has none.


async def test_a_right_that_the_config_s_defaults_need_is_named_with_the_chart_s_value(
    plane, namespace
):
    kubeconfig = await account_that_may(plane, namespace, ["list"], "pods")
    config = {"backend": "direct", "defaults": {"operator": {"batchScheduler": "volcano"}}}
    async with Kube.connect(str(kubeconfig)) as kube:
        assert [each async for each in check_feature_rights(kube, plan_of())] == []
        *_, found = [each async for each in check_feature_rights(kube, plan_of(config))]
    assert found.message.endswith("patch podgroups.scheduling.volcano.sh.")
    assert (found.status, "`rbac.podGroups: true`" in found.remedy) == ("failed", True)


async def test_a_batch_scheduler_whose_kind_of_group_is_absent_is_named(plane, monkeypatch):
    # Other tests install both real kinds on this API server.
    group = {"apiVersion": "absent.example.com/v1", "kind": "PodGroup"}
    monkeypatch.setattr("orchestrator.doctor.rights.operator_objects", lambda _: [group])
    async with Kube.connect(str(plane.kubeconfig)) as kube:
        (found,) = [each async for each in check_feature_rights(kube, plan_of())]
    assert (found.status, "absent.example.com/v1" in found.message) == ("failed", True)


async def test_the_right_to_lift_gates_is_a_warning_that_names_queue_limits(plane, namespace):
    kubeconfig = await account_that_may(plane, namespace, ["list"], "pods")
    async with Kube.connect(str(kubeconfig)) as kube:
        (found,) = [each async for each in check_queue_limit_rights(kube, namespace)]
    assert (found.status, "may not patch pods" in found.message) == ("warning", True)
    async with Kube.connect(str(plane.kubeconfig)) as kube:
        assert [each async for each in check_queue_limit_rights(kube, namespace)] == []


async def test_the_right_to_proxy_is_a_warning_that_names_the_spark_ui(plane, namespace):
    kubeconfig = await account_that_may(plane, namespace, ["get"], "pods")
    async with Kube.connect(str(kubeconfig)) as kube:
        (found,) = [each async for each in check_ui_rights(kube, namespace)]
    assert (found.status, "get pods/proxy" in found.message) == ("warning", True)
    assert "Spark UIs" in found.message
