"""Records what the real kube-scheduler decides about volumes and preemption.

The filters are the default ones, but claims are never reserved or bound, and victims are put back,
so every probe of a case meets the same cluster.
"""

import asyncio
import contextlib
import itertools
from collections.abc import Sequence

from tests.simulator.oracle.case import Dice, Json, bare_container
from tests.simulator.oracle.contention import COMMON, PROBES_PER_CASE, Contention
from tests.simulator.oracle.recorder import Recorder, RecordingError
from tests.simulator.oracle.storage import ZONES, Storage, manifest
from tests.support.control_plane import TIMEOUT_SECONDS, collection_path, object_path

# Victims are deleted before the answer is written, and a probe is never tried again.
GATES = "--feature-gates=SchedulerAsyncPreemption=false,SchedulerPopFromBackoffQ=false"
NO_BINDING = {"disabled": [{"name": "VolumeBinding"}]}
PROFILE = {"plugins": {"reserve": NO_BINDING, "preBind": NO_BINDING}}


class ContentionRecorder(Recorder):
    """Storage predates the scheduler and never changes. Nodes and pods come and go by case."""

    async def record_all(self, cases: Sequence[Contention]) -> list[Json]:
        await self._create_namespaces()
        common = await self._put_all(COMMON)
        stored = [common + await self._put_all(case.others) for case in cases]
        async with self.running(GATES, profiles=[PROFILE]):
            await self._await_storage_cache()
            return [await self._record(*pair) for pair in zip(cases, stored, strict=True)]

    async def _record(self, case: Contention, stored: list[Json]) -> Json:
        objects = [*stored, *await self._put_all([*case.nodes, *case.pods])]
        await self._await_scheduler_cache(case.nodes[0], case.id)
        probes: list[Json] = []
        for pod in case.probes:
            if len(probes) < PROBES_PER_CASE:
                probe = await self._ask(case, pod)
                if not (case.is_ranked and probe["feasible"]):
                    probes.append(probe)
        await asyncio.gather(*map(self._plane.delete, case.pods))
        await asyncio.gather(*map(self._plane.delete, case.nodes))
        return {"id": case.id, "objects": objects, "probes": probes}

    async def _ask(self, case: Contention, pod: Json) -> Json:
        probe = await self._probe(pod, set(map(_name, case.nodes)))
        attempt = self._attempt
        if not probe["feasible"] and attempt.condition["reason"] != "Unschedulable":
            raise RecordingError(f"an error is no answer: {attempt}")
        if not attempt.nominated:
            return probe
        # With no kubelet to finish them off, victims stay in Terminating.
        listed = (await self._plane.request("GET", collection_path(pod)))["items"]
        spared = {_name(it) for it in listed if "deletionTimestamp" not in it["metadata"]}
        victims = [it for it in case.pods if _name(it) not in spared]
        if {it["spec"]["nodeName"] for it in victims} != {attempt.nominated}:
            raise RecordingError(f"inconsistent preemption: {attempt}, {victims}")
        await asyncio.gather(*map(self._plane.delete, victims))
        await self._put_all(victims)
        await self._await_scheduler_cache(case.nodes[0], _name(pod))
        return probe | {"nominated": attempt.nominated, "victims": sorted(map(_name, victims))}

    async def _await_storage_cache(self) -> None:
        """Wait until the scheduler has applied a claim and a volume written after all others."""
        node = manifest("Node", "storage-fence", status={"allocatable": {"pods": "1"}})
        storage = Storage("fence", Dice("fence"), {_name(node): ZONES[0]})
        volumes = [{"name": "data", **storage.probe_volume("shared")}]
        spec = {"containers": [bare_container("main")], "volumes": volumes}
        await self._put_all([node, *storage.objects[-2:]])
        await self._await_scheduler_cache(node, "storage")
        async with asyncio.timeout(TIMEOUT_SECONDS):
            for number in itertools.count():
                pod = manifest("Pod", f"storage-fence-{number}", spec=spec)
                with contextlib.suppress(RecordingError):
                    if (await self._probe(pod, {_name(node)}))["feasible"]:
                        break
        await self._plane.delete(node)

    async def _put_all(self, wanted: Sequence[Json]) -> list[Json]:
        return await asyncio.gather(*map(self._put, wanted))

    async def _put(self, wanted: Json) -> Json:
        """Create an object, in the state that controllers would have left it in."""
        stored, path = await self._plane.create(wanted), object_path(wanted)
        if "status" in wanted and wanted["kind"] != "Node":
            status = {"status": wanted["status"]}
            stored = await self._plane.request("PATCH", f"{path}/status", status)
        if "deletionTimestamp" in wanted["metadata"]:
            stored = await self._plane.request("DELETE", path)  # A finalizer keeps it.
        return stored


def _name(obj: Json) -> str:
    return obj["metadata"]["name"]
