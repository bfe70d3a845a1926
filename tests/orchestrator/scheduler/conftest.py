import contextlib

import pytest_asyncio

from tests.support.control_plane import control_plane
from tests.support.kubelet import stand_in_kubelet
from tests.support.scenes import NODE, Scene


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def small_cluster():
    """A real API server with one node of 8 GiB, whose kubelet is a stand-in."""
    async with control_plane() as plane, stand_in_kubelet(plane) as kubelet:
        await kubelet.add_node(NODE, cpu=16, memory="8Gi")
        # The API server taints a new node, and no controller runs here to lift that.
        await plane.request("PATCH", f"/api/v1/nodes/{NODE}", {"spec": {"taints": []}})
        yield plane, kubelet


@pytest_asyncio.fixture(loop_scope="module")
async def open_scene(small_cluster, tmp_path):
    async with contextlib.AsyncExitStack() as stack:

        async def open_(**config):
            scene = await stack.enter_async_context(Scene.open(*small_cluster, tmp_path, **config))
            pods = f"/api/v1/namespaces/{scene.namespace}/pods?gracePeriodSeconds=0"
            stack.push_async_callback(scene.plane.request, "DELETE", pods)
            return scene

        yield open_
