"""Records what the real kube-scheduler decides, without letting any probe land.

The scheduler runs its default profile plus an extender, which is shown the feasible nodes and is
then asked to bind. It refuses, so every probe of a case meets the same cluster. Scores come from
the scheduler's log, as does the proof that its cache is current.
"""

import asyncio
import contextlib
import json
import re
from collections.abc import AsyncIterator
from dataclasses import dataclass, field

import aiohttp
from aiohttp import web

from tests.simulator.oracle.case import FINISHED_PHASES, LIVE_PHASES, NAMESPACES, Case, Json, Labels
from tests.simulator.oracle.corners import RUNTIME_CLASS
from tests.simulator.oracle.generator import random_probe
from tests.support.control_plane import LOOPBACK, TIMEOUT_SECONDS, ControlPlane, object_path

# A case keeps its first probes of each outcome up to these quotas, which balances the data set.
PROBES_PER_CASE, MAX_FEASIBLE, MAX_UNSCHEDULABLE, MAX_ATTEMPTS = 10, 6, 5, 24

BIND_REFUSAL = "probes are never bound"
# "not found" is the DRA post-filter failing after a pre-filter rejected the pod outright.
POST_FILTER_SENTENCES = re.compile(
    r"(?<=\.) (no new claims to deallocate|preemption: |not found).*"
)
LOG_MESSAGE = re.compile(r'\] "([^"]*)"(.*)')
LOG_FIELD = re.compile(r' (\w+)=(?:"((?:[^"\\]|\\.)*)"|(\S+))')

# Bound to a node that never exists, so it cannot influence a decision.
FENCE_POD: Json = {
    "apiVersion": "v1",
    "kind": "Pod",
    "metadata": {"name": "fence", "namespace": "fence"},
    "spec": {"nodeName": "fence", "containers": [{"name": "main", "image": "none"}]},
}


class RecordingError(Exception):
    """The scheduler's answers cannot be trusted."""


@dataclass
class Attempt:
    """What has been seen so far of the scheduler's attempt to place one probe."""

    pod_name: str
    feasible: list[str] = field(default_factory=list)
    chosen: str | None = None
    nominated: str | None = None
    scores: dict[str, int] = field(default_factory=dict)
    condition: Json = field(default_factory=dict)
    condition_seen: asyncio.Event = field(default_factory=asyncio.Event)
    log_complete: asyncio.Event = field(default_factory=asyncio.Event)


class Recorder:
    """Builds each case in the control plane and asks the scheduler about one probe at a time."""

    def __init__(self, plane: ControlPlane) -> None:
        self._plane = plane
        self._namespaces: list[Json] = []
        self._attempt = Attempt("")
        self._node_fence_seen = asyncio.Event()
        self._pod_fence_seen = asyncio.Event()
        self._scheduler_started = asyncio.Event()

    @contextlib.asynccontextmanager
    async def running(self, *flags: str, **more_settings: object) -> AsyncIterator[None]:
        await self._create_namespaces()
        await self._create_namespace(FENCE_POD["metadata"]["namespace"], {})
        await self._plane.create(FENCE_POD)
        await self._plane.request("POST", "/apis/node.k8s.io/v1/runtimeclasses", RUNTIME_CLASS)

        async with contextlib.AsyncExitStack() as stack:
            app = web.Application()
            app.add_routes([web.post("/filter", self._filter), web.post("/bind", self._bind)])
            runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
            await runner.setup()
            stack.push_async_callback(runner.cleanup)
            await web.TCPSite(runner, LOOPBACK, 0).start()
            _, extender_port = runner.addresses[0]

            extender = {
                "urlPrefix": f"http://{LOOPBACK}:{extender_port}",
                "filterVerb": "filter",
                "bindVerb": "bind",
                "nodeCacheCapable": True,
                "httpTimeout": f"{TIMEOUT_SECONDS}s",
            }
            settings = {
                "percentageOfNodesToScore": 100,
                "podInitialBackoffSeconds": 3600,
                "podMaxBackoffSeconds": 3600,
                "extenders": [extender],
                **more_settings,
            }
            scheduler = await self._plane.start_scheduler(
                settings, "--vmodule=schedule_one=10,eventhandlers=4", *flags, pipe_log=True
            )
            assert scheduler.stderr is not None
            tasks = await stack.enter_async_context(asyncio.TaskGroup())
            for follower in (self._follow_log(scheduler.stderr), self._follow_conditions()):
                stack.callback(tasks.create_task(follower).cancel)
            await asyncio.wait_for(self._scheduler_started.wait(), TIMEOUT_SECONDS)
            yield

    async def record(self, case: Case) -> Json:
        nodes = await asyncio.gather(*map(self._plane.create, case.nodes))
        # Finished pods come and go first. The scheduler keeps a node's host ports in a plain set,
        # so a pod that finished later would also free a port that a live pod still holds.
        pods: list[Json] = []
        for phases in (FINISHED_PHASES, LIVE_PHASES):
            batch = [pod for pod in case.bound_pods if pod["status"]["phase"] in phases]
            pods += await asyncio.gather(*map(self._create_bound_pod, batch))
        await self._await_scheduler_cache(nodes[0], case.id)

        probes: list[Json] = []
        quota = {True: MAX_FEASIBLE, False: MAX_UNSCHEDULABLE}
        for number in range(MAX_ATTEMPTS):
            pod = random_probe(case, f"probe-{case.id}-{number}")
            probe = await self._probe(pod, {node["metadata"]["name"] for node in nodes})
            is_feasible = bool(probe["feasible"])
            if quota[is_feasible]:
                quota[is_feasible] -= 1
                probes.append(probe)
            if len(probes) == PROBES_PER_CASE:
                break

        await asyncio.gather(*map(self._plane.delete, pods))
        await asyncio.gather(*map(self._plane.delete, nodes))
        objects = [*self._namespaces, *nodes, *pods]
        return {"id": case.id, "family": case.family, "objects": objects, "probes": probes}

    async def _create_namespaces(self) -> None:
        """Create them once, before the scheduler, so that its view of them cannot be stale."""
        if not self._namespaces:
            self._namespaces = [await self._create_namespace(*it) for it in NAMESPACES.items()]

    async def _create_namespace(self, name: str, labels: Labels) -> Json:
        metadata = {"name": name, "labels": labels}
        return await self._plane.create(
            {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}
        )

    async def _create_bound_pod(self, pod: Json) -> Json:
        created = await self._plane.create(pod)  # Always Pending, whatever was asked for.
        path, phase = object_path(pod), pod["status"]["phase"]
        if phase != "Pending":
            created = await self._plane.request(
                "PATCH", f"{path}/status", {"status": pod["status"]}
            )
        if phase in LIVE_PHASES and "deletionTimestamp" in pod["metadata"]:
            return await self._plane.request("DELETE", path)  # No kubelet will finish this.
        return created

    async def _await_scheduler_cache(self, node: Json, marker: str) -> None:
        """Wait until the scheduler's cache reflects every write made so far.

        Node events and bound-pod events each reach the cache through one handler, in order. So
        once a handler logs an inert update written last, it has applied everything before it.
        """
        self._node_fence_seen.clear()
        self._pod_fence_seen.clear()
        patch = {"metadata": {"annotations": {"fence": marker}}}
        await self._plane.request("PATCH", object_path(node), patch)
        await self._plane.request("PATCH", object_path(FENCE_POD), patch)
        async with asyncio.timeout(TIMEOUT_SECONDS):
            await self._node_fence_seen.wait()
            await self._pod_fence_seen.wait()

    async def _probe(self, pod: Json, node_names: set[str]) -> Json:
        attempt = self._attempt = Attempt(pod["metadata"]["name"])
        await self._plane.create(pod)
        async with asyncio.timeout(TIMEOUT_SECONDS):
            # The condition is written after a refused pod has been dropped from the cache.
            await attempt.condition_seen.wait()
            await attempt.log_complete.wait()
        await self._plane.delete(pod)

        message = attempt.condition["message"]
        if len(attempt.feasible) > 1:
            best = max(attempt.scores.values(), default=0)
            consistent = sorted(attempt.scores) == attempt.feasible
            consistent &= attempt.scores.get(attempt.chosen or "") == best
        elif attempt.feasible:
            consistent = [attempt.chosen] == attempt.feasible
        else:
            consistent = message.startswith(f"0/{len(node_names)} nodes are available:")
        if not consistent or not node_names.issuperset(attempt.feasible):
            raise RecordingError(f"inconsistent answer: {attempt}")

        return {
            "pod": pod,
            "feasible": attempt.feasible,
            "message": None if attempt.feasible else POST_FILTER_SENTENCES.sub("", message),
            "scores": dict(sorted(attempt.scores.items())) or None,
            "chosen": attempt.chosen,
        }

    async def _filter(self, request: web.Request) -> web.Response:
        arguments = await request.json()
        if arguments["Pod"]["metadata"]["name"] != self._attempt.pod_name or self._attempt.feasible:
            return web.json_response({"Error": "a retried probe must not take up room"})
        self._attempt.feasible = sorted(arguments["NodeNames"])
        return web.json_response({"NodeNames": arguments["NodeNames"]})

    async def _bind(self, request: web.Request) -> web.Response:
        arguments = await request.json()
        if arguments["PodName"] == self._attempt.pod_name:
            self._attempt.chosen = arguments["Node"]
        return web.json_response({"Error": BIND_REFUSAL})

    async def _follow_conditions(self) -> None:
        query = {"watch": "true", "fieldSelector": "spec.nodeName=", "timeoutSeconds": "86400"}
        async with self._plane.session.get(
            "/api/v1/pods",
            params={**query, "resourceVersion": "0"},
            timeout=aiohttp.ClientTimeout(),
        ) as response:
            async for line in response.content:
                pod, attempt = json.loads(line)["object"], self._attempt
                if pod["metadata"].get("name") != attempt.pod_name or attempt.condition:
                    continue
                for condition in pod["status"].get("conditions", []):
                    if condition["type"] == "PodScheduled":
                        attempt.condition = condition
                        attempt.nominated = pod["status"].get("nominatedNodeName")
                        attempt.condition_seen.set()
        raise RecordingError("the pod watch ended")

    async def _follow_log(self, log: asyncio.StreamReader) -> None:
        line = b""
        async for line in log:
            if match := LOG_MESSAGE.search(line.decode()):
                fields = {key: text or bare for key, text, bare in LOG_FIELD.findall(match[2])}
                self._on_log_entry(match[1], fields)
        raise RecordingError(f"kube-scheduler exited: {line.decode()}")

    def _on_log_entry(self, message: str, fields: dict[str, str]) -> None:
        attempt = self._attempt
        pod_name = fields.get("pod", "").rpartition("/")[2]
        is_fence = pod_name == FENCE_POD["metadata"]["name"]
        if message == "Add event for scheduled pod" and is_fence:
            self._scheduler_started.set()
        elif message == "Update event for scheduled pod" and is_fence:
            self._pod_fence_seen.set()
        elif message == "Update event for node":
            self._node_fence_seen.set()
        elif pod_name != attempt.pod_name:
            return
        elif message == "Calculated node's final score for pod":
            attempt.scores[fields["node"]] = int(fields["score"])
        elif message.startswith(("Unable to schedule pod", "Error scheduling pod")):
            attempt.log_complete.set()
