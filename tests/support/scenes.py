"""A real server and API server, with stand-ins for the kubelet, the controllers and Spark."""

import contextlib
import secrets

from tests.support.clocks import SkippingClock
from tests.support.control_plane import object_path
from tests.support.servers import event_where, eventually, server
from tests.support.specs import MAIN
from tests.support.stand_ins import ended, executor_of, objects_of, running, set_status

NODE = "node-1"


class Scene:
    """A server, and one job whose pods a test moves by hand."""

    def __init__(self, plane, kubelet, folder, config):
        self.plane, self._kubelet, self._folder, self._config = plane, kubelet, folder, config
        self.namespace, self.clock = f"test-{secrets.token_hex(4)}", SkippingClock()
        self.serving, self._after = contextlib.AsyncExitStack(), 0

    @classmethod
    @contextlib.asynccontextmanager
    async def open(cls, plane, kubelet, folder, **config):
        scene = cls(plane, kubelet, folder, config)
        await plane.request("POST", "/api/v1/namespaces", {"metadata": {"name": scene.namespace}})
        async with scene.serving:
            await scene.serve()
            yield scene

    async def serve(self):
        config = {"backend": "direct", "namespace": self.namespace, "placement": "off"}
        config |= self._config
        options = {"kubeconfig": str(self.plane.kubeconfig), "clock": self.clock}
        self.client = await self.serving.enter_async_context(
            server(self._folder, config, **options)
        )

    async def restart(self, **config):
        await self.serving.aclose()
        self._config |= config
        await self.serve()

    async def submit(self, **fields):
        self.id = (await self.client.submit({"main": MAIN, "image": "spark", **fields})).id

    async def find_driver(self, attempt=1):
        async def drivers():
            found = await objects_of(
                self.plane, f"/api/v1/namespaces/{self.namespace}/pods", self.id
            )
            return [it for it in found if it["metadata"]["name"].endswith(f"-{attempt}-driver")]

        (driver,) = await eventually(drivers)
        self.attempt = attempt
        self.driver = {"kind": "Pod", **driver}
        self.output = self.output_of(driver)

    def output_of(self, pod):
        return self._kubelet.output[pod["metadata"]["name"]]

    async def start_driver(self):
        binding = {"metadata": {"name": self.driver["metadata"]["name"]}, "target": {"name": NODE}}
        await self.plane.request("POST", f"{object_path(self.driver)}/binding", binding)
        await set_status(self.plane, self.driver, running())
        await event_where(
            self.client, self.id, lambda it: (it.state, it.attempt) == ("running", self.attempt)
        )

    async def launch(self, **fields):
        await self.submit(**fields)
        await self.find_driver()
        await self.start_driver()

    async def executor(self, status=None, number=None):
        manifest = executor_of(
            self.driver, number or secrets.token_hex(2), None if status else NODE
        )
        manifest["metadata"]["labels"] |= {"spark-exec-id": str(number)} if number else {}
        pod = await self.plane.create(manifest)
        await set_status(self.plane, pod, status or running("executor"))
        return pod

    async def set_ready(self, pod, status):
        since = f"{self.clock.now():%FT%TZ}"
        condition = {"type": "Ready", "status": str(status), "lastTransitionTime": since}
        await set_status(self.plane, pod, {"conditions": [condition]})

    async def report(self, pod, reason, message, kind="Warning"):
        subject = {key: pod["metadata"][key] for key in ("name", "namespace", "uid")}
        event = {
            "kind": "Event",
            "metadata": {"generateName": "event-", "namespace": self.namespace},
            "involvedObject": {"kind": "Pod", **subject},
            "lastTimestamp": f"{self.clock.now():%FT%TZ}",
        }
        await self.plane.create({**event, "reason": reason, "message": message, "type": kind})

    async def next_event(self, *, reason, running=None):
        def is_it(event):
            has_count = running is None or (event.executors and event.executors.running == running)
            is_next = event.id > self._after and has_count
            return is_next and (event.reason and event.reason.code) == reason

        event = await event_where(self.client, self.id, is_it)
        self._after = event.id
        return event

    async def end(self, status, *lines):
        self.output.write(*lines, end=True)
        await set_status(self.plane, self.driver, status)

    async def succeeds_at_first_attempt(self):
        await self.end(ended(0))
        job = await self.client.wait(self.id)
        assert (job.state, len(job.attempts)) == ("succeeded", 1), job.attempts[0].reason
        return job

    async def is_retried_for(self, code):
        """The job has no `retries`, so only a failure that is not its own brings it back."""
        event = await self.next_event(reason=code)
        assert event.state == "queued"
        return event.reason
