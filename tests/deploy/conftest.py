import json
import secrets

import pytest
import pytest_asyncio

from orchestrator.timing import all_of
from tests.deploy.release import Release
from tests.support import crds
from tests.support.autoscalers import CUSTOM_KINDS, crd_of
from tests.support.control_plane import control_plane
from tests.support.postgres import any_postgres
from tests.support.specs import node

AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "rules": [{"level": "Metadata", "userGroups": ["system:serviceaccounts"]}],
}


@pytest.fixture(scope="session")
def audit_log(tmp_path_factory):
    """It gets a line for each request of a service account."""
    return tmp_path_factory.mktemp("audit") / "log"


@pytest_asyncio.fixture(scope="session", loop_scope="session")
async def plane(audit_log):
    (policy := audit_log.with_name("policy")).write_text(json.dumps(AUDIT_POLICY))
    flags = f"--audit-policy-file={policy}", f"--audit-log-path={audit_log}"
    async with control_plane(*flags, service_accounts=True) as plane:
        await plane.create(node("a", cpu=64))
        await all_of(crds.install(plane, it) for it in (crds.current(), *map(crd_of, CUSTOM_KINDS)))
        yield plane


@pytest_asyncio.fixture(loop_scope="session")
async def release(plane, tmp_path):
    release = Release(plane, f"berth-{secrets.token_hex(3)}", tmp_path)
    labels = {"pod-security.kubernetes.io/enforce": "restricted"}
    await plane.create({"kind": "Namespace", "metadata": {"name": release.home, "labels": labels}})
    return release


@pytest.fixture
def postgres():
    with any_postgres() as url:
        yield url
