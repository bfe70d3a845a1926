"""A job namespace is judged alike by whoever may dry-run pods, and by whoever may only list it."""

import re

import pytest
import pytest_asyncio
import yaml

from orchestrator.doctor import run_checks
from orchestrator.doctor.namespaces import find_namespace_fault
from orchestrator.kube import Kube
from orchestrator.plan.planner import default_plan
from tests.support.accounts import account_that_may
from tests.support.servers import config_of, eventually

pytestmark = pytest.mark.asyncio(loop_scope="session")


@pytest_asyncio.fixture(params=["administrator", "reader"], loop_scope="session")
async def fault_in(request, plane, namespace):
    kubeconfig = plane.kubeconfig
    if request.param == "reader":
        kubeconfig = await account_that_may(plane, namespace, ["list"], "namespaces")
    async with Kube.connect(str(kubeconfig)) as kube:
        yield lambda **config: find_namespace_fault(kube, default_plan(config_of(**config), None))


async def test_a_missing_namespace_is_named(fault_in, namespace):
    assert await fault_in(namespace=namespace) is None
    assert "`kubectl create namespace absent`" in (await fault_in(namespace="absent")).remedy


async def test_a_restricted_namespace_is_named_with_settings_that_pass(fault_in, plane, namespace):
    labels = {"pod-security.kubernetes.io/enforce": "restricted"}
    path = f"/api/v1/namespaces/{namespace}"
    await plane.request("PATCH", path, {"metadata": {"labels": labels}})
    fault = await eventually(lambda: fault_in(namespace=namespace))
    assert "`restricted`, refuses the driver" in fault.message

    defaults = yaml.safe_load(re.search("`(.*?)`", fault.remedy)[1])
    assert await fault_in(namespace=namespace, defaults=defaults) is None


async def test_the_doctor_fails_for_it(plane):
    checks = run_checks(config_of(backend="direct", namespace="absent"), str(plane.kubeconfig))
    statuses = {each.check: each.status async for each in checks}
    assert statuses["the namespace absent"] == "failed"
