"""A stand-in for the API server and the kubelets behind it, over HTTPS on loopback.

It binds each driver that has its ConfigMap, and the executors that the driver would create, to the
next nodes in turn. They run for ever, and each driver prints a line a second. Nothing is validated
or deleted, and every pod matches the selectors of a watch.

Run as a program, it writes a kubeconfig and prints an empty line. A line on its stdin stops the
drivers' output, and is answered with how many lines each job has printed.
"""

from __future__ import annotations

import asyncio
import base64
import functools
import gc
import itertools
import math
import random
import secrets
import ssl
import sys
import time
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import orjson
import trustme
import uvloop
from aiohttp import web
from aiohttp.typedefs import Handler

from benchmarks.stand_in import pods, spark
from benchmarks.stand_in.pods import Json
from orchestrator import open_files
from orchestrator.plan.model import JOB_ID_LABEL
from orchestrator.snapshots.kinds import COLLECTIONS
from orchestrator.timing import wait_for
from tests.simulator.objects import ZONE, node

_LOOPBACK = "127.0.0.1"
_ZONES = 4
_EVENTS_A_WRITE = 16


@dataclass(frozen=True)
class _Driver:
    job_id: str
    executors: int
    started_at: float

    def printed_at(self, number: int) -> float:
        return self.started_at + max(0, number + 1 - spark.FIRST_LINES)

    def lines_by(self, moment: float) -> int:
        seconds = math.floor(moment - self.started_at)
        return spark.FIRST_LINES + seconds if seconds >= 0 else 0

    def stamped(self, number: int) -> bytes:
        at = self.printed_at(number)
        stamp = b"%b.%09dZ " % (_to_the_second(int(at)), at % 1 * 1e9)
        return stamp + spark.line(self.job_id, number, at)


@functools.cache
def _to_the_second(moment: int) -> bytes:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(moment)).encode()


class StandInApiServer:
    def __init__(self, nodes: int) -> None:
        self._nodes = [_node(index) for index in range(nodes)]
        self._next_node = itertools.cycle(each["metadata"]["name"] for each in self._nodes)
        self._pods: dict[str, bytes] = {}  # By name.
        self._events: list[tuple[bytes, bytes]] = []  # A resourceVersion is a count of these.
        self._has_events = asyncio.Event()
        self._drivers: dict[str, _Driver] = {}  # By their pod's name.
        self._silent_from = math.inf

    def routes(self) -> list[web.RouteDef]:
        core = "/api/v1/namespaces/{namespace}"
        built_in = (it for it in COLLECTIONS if it.group.endswith(".k8s.io") or "." not in it.group)
        kinds = {it.path: it.kind for it in built_in}
        kinds |= {f"{core}/pods": "Pod", f"{core}/events": "Event"}
        return [
            *(web.get(path, functools.partial(self._list, kind)) for path, kind in kinds.items()),
            web.post(core + "/{resource}", self._create),
            web.get(core + "/pods/{pod}/log", self._log),
            web.get(core + "/pods/{pod}:{port}/proxy/{path:.*}", self._spark_ui),
        ]

    def stop_printing(self) -> dict[str, int]:
        """Return how many lines each job has printed."""
        self._silent_from = time.time()
        return {it.job_id: it.lines_by(self._silent_from) for it in self._drivers.values()}

    async def _list(self, kind: str, request: web.Request) -> web.StreamResponse:
        if "watch" in request.query:
            return await self._watch(kind, request)
        items = list(self._pods.values() if kind == "Pod" else ())
        items += map(orjson.dumps, self._nodes if kind == "Node" else ())
        token = request.query.get("continue", f"{len(self._events)} 0")
        version, start = map(int, token.split())
        end = start + int(request.query.get("limit", len(items)))
        following = f"{version} {end}" if end < len(items) else ""
        metadata = {"resourceVersion": str(version), "continue": following}
        page = {"kind": f"{kind}List", "items": list(map(orjson.Fragment, items[start:end]))}
        return web.Response(body=orjson.dumps(page | {"metadata": metadata}))

    async def _watch(self, kind: str, request: web.Request) -> web.StreamResponse:
        sent, response = int(request.query["resourceVersion"]), web.StreamResponse()
        await response.prepare(request)
        end_at = time.monotonic() + int(request.query["timeoutSeconds"])
        while time.monotonic() < end_at:
            if kind == "Pod" and (events := self._events[sent : sent + _EVENTS_A_WRITE]):
                sent += len(events)
                await response.write(b"".join(b'{"type":"%b","object":%b}\n' % it for it in events))
            else:
                self._has_events.clear()
                await wait_for(self._has_events if kind == "Pod" else asyncio.Event(), 1)
        return response

    async def _create(self, request: web.Request) -> web.Response:
        manifest = orjson.loads(await request.read())
        if manifest["kind"] == "Pod":
            return web.Response(status=201, body=self._store(pods.created(manifest)))
        if manifest["kind"] == "ConfigMap":
            (owner,) = manifest["metadata"]["ownerReferences"]
            self._start(orjson.loads(self._pods[owner["name"]]), manifest)
        return web.Response(status=201, body=orjson.dumps(manifest))

    def _start(self, driver: Json, config_map: Json) -> None:
        executors, metadata = pods.executors_of(driver, config_map), driver["metadata"]
        # Drivers that are launched together don't print in step.
        started_at = round(time.time() - random.random(), 3)
        job_id = metadata["labels"][JOB_ID_LABEL]
        self._drivers[metadata["name"]] = _Driver(job_id, len(executors), started_at)
        self._store(pods.running(driver, next(self._next_node)))
        for executor in map(pods.created, executors):
            self._store(executor)
            self._store(pods.running(executor, next(self._next_node)))

    def _store(self, pod: Json) -> bytes:
        name = pod["metadata"]["name"]
        metadata = pod["metadata"] | {"resourceVersion": str(len(self._events) + 1)}
        encoded = orjson.dumps(pod | {"metadata": metadata})
        self._events.append((b"MODIFIED" if name in self._pods else b"ADDED", encoded))
        self._pods[name] = encoded
        self._has_events.set()
        return encoded

    async def _log(self, request: web.Request) -> web.StreamResponse:
        driver, sent, response = self._drivers[request.match_info["pod"]], 0, web.StreamResponse()
        if since := request.query.get("sinceTime"):
            sent = driver.lines_by(datetime.fromisoformat(since).timestamp() - 1e-4)
        await response.prepare(request)
        while True:
            printed = driver.lines_by(min(time.time(), self._silent_from))
            await response.write(b"".join(map(driver.stamped, range(sent, printed))))
            if request.query["follow"] != "true":
                return response
            sent = max(sent, printed)
            is_silent = self._silent_from < driver.printed_at(sent)
            await asyncio.sleep(3600 if is_silent else driver.printed_at(sent) - time.time() + 2e-3)

    async def _spark_ui(self, request: web.Request) -> web.Response:
        driver = self._drivers[request.match_info["pod"]]
        body = spark.rest_answer(request.path, driver.executors, driver.started_at)
        return web.Response(body=body, content_type="application/json")


@web.middleware
async def _clients_may_leave(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except ConnectionError:
        return web.Response()


def _node(index: int) -> Json:
    manifest: Json = node(f"node-{index}", 192, "768Gi", labels={ZONE: f"zone-{index % _ZONES}"})
    manifest["metadata"]["uid"] = f"uid-of-node-{index}"
    return manifest


def _kubeconfig(port: int, authority: trustme.CA) -> bytes:
    cluster = {
        "server": f"https://{_LOOPBACK}:{port}",
        "certificate-authority-data": base64.b64encode(authority.cert_pem.bytes()).decode(),
    }
    user, context = {"token": secrets.token_hex()}, {"cluster": "stand-in", "user": "stand-in"}
    parts = {"cluster": cluster, "user": user, "context": context}
    lists = {f"{kind}s": [{"name": "stand-in", kind: part}] for kind, part in parts.items()}
    return orjson.dumps({"current-context": "stand-in", **lists})


async def _serve(kubeconfig: Path, nodes: int) -> None:
    stand_in, app = StandInApiServer(nodes), web.Application(middlewares=[_clients_may_leave])
    app.add_routes(stand_in.routes())
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(_LOOPBACK).configure_cert(tls)
    runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, _LOOPBACK, 0, ssl_context=tls, backlog=4096).start()
    await asyncio.to_thread(kubeconfig.write_bytes, _kubeconfig(runner.addresses[0][1], authority))
    print(flush=True)
    while await asyncio.to_thread(sys.stdin.readline):
        print(orjson.dumps(stand_in.stop_printing()).decode(), flush=True)
    await runner.cleanup()


if __name__ == "__main__":
    open_files.raise_limit()
    gc.disable()  # Its pauses would show as Berth's lag.
    uvloop.run(_serve(Path(sys.argv[1]), int(sys.argv[2])))
