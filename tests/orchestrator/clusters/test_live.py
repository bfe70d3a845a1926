"""The live view, on a real API server."""

import contextlib

from orchestrator.clusters.live import LiveView
from orchestrator.kube import Kube
from tests.simulator.objects import node, pod
from tests.support.control_plane import control_plane
from tests.support.servers import eventually


async def test_the_picture_and_its_version_follow_nodes_and_pods():
    async with control_plane() as plane, contextlib.AsyncExitStack() as stack:
        kube = await stack.enter_async_context(Kube.connect(str(plane.kubeconfig)))
        view = await stack.enter_async_context(contextlib.aclosing(LiveView(kube)))

        async def shows(*names):
            return (await view.snapshot()).evaluate(pod(cpu=3)).feasible == list(names)

        tenant = pod("tenant", 2, nodeName="a", terminationGracePeriodSeconds=0)
        for change, manifest, room in [
            (plane.create, node("a"), "a"),
            (plane.create, node("b"), "ab"),
            (plane.create, tenant, "b"),
            (plane.delete, node("b"), ""),
            (plane.delete, tenant, "a"),
        ]:
            before = view.version
            await change(manifest)
            await eventually(lambda room=room: shows(*room))
            assert view.version is not None
            assert view.version is not before
