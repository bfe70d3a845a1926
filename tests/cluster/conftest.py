"""Tests on a cluster with a real kubelet. `make test-cluster` runs them.

They need KUBECONFIG, SPARK_IMAGE and HOST_IP, or else a Docker engine on which to start k3s.
They taint and label every node while they run, so give them a cluster of their own.
Berth and its drivers have the accounts of the Helm chart, and so only the rights that it gives.
"""

import os

import pytest
import pytest_asyncio

from orchestrator.kube import Kube
from tests.cluster.support import Lab, ServerOptions, real_operator

K3S_IMAGE = "rancher/k3s:v1.34.1-k3s1"


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    image = os.environ.get("SPARK_IMAGE", "spark:4.0.0")
    version = os.environ.get("SPARK_VERSION", "4.0.0")
    if kubeconfig := os.environ.get("KUBECONFIG"):
        yield ServerOptions(kubeconfig, image, version, os.environ.get("HOST_IP"))
        return
    from testcontainers.community.k3s import K3SContainer

    try:
        k3s = K3SContainer(K3S_IMAGE).start()
    except Exception as error:
        pytest.fail(f"Set KUBECONFIG and SPARK_IMAGE, or start a Docker engine: {error}", False)
    try:
        file = tmp_path_factory.mktemp("k3s") / "kubeconfig"
        file.write_text(k3s.config_yaml())
        gateway = k3s.get_docker_client().gateway_ip(k3s.get_wrapped_container().id)
        yield ServerOptions(str(file), image, version, gateway)
    finally:
        k3s.stop()


@pytest_asyncio.fixture(scope="session", loop_scope="session")
async def kube(site):
    async with Kube.connect(site.kubeconfig) as kube:
        yield kube


@pytest_asyncio.fixture(loop_scope="session")
async def lab(site, kube, tmp_path):
    async with Lab.open(site, kube, tmp_path) as lab:
        yield lab


@pytest_asyncio.fixture(loop_scope="session")
async def operator(lab):
    async with real_operator(lab):
        yield
