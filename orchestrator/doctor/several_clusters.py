"""Checks each of a config's `clusters`.

All are checked at once, and each has its own time limits, so one that hangs delays no other's
results. No task outlives the iterator.
"""

from __future__ import annotations

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from dataclasses import replace
from functools import partial

from orchestrator.doctor.cluster import check_cluster
from orchestrator.doctor.results import CheckResult
from orchestrator.errors import BerthError, InvalidInput
from orchestrator.kube import Kube, KubeContext
from orchestrator.snapshots.reading import load_cluster
from orchestrator.spec import Config
from orchestrator.timing import cancel_all

FIRST_ANSWER_SECONDS = 10
CHECK_SECONDS = 60  # For each later check. The operator's may wait half of that.


async def check_each_cluster(
    config: Config,
    kubeconfig: str | None,
    context: str | None,
    announce: Callable[[Config, KubeContext], None],
    database_url: str | None,
) -> AsyncGenerator[CheckResult]:
    """Yield each cluster's results together, in the order in which the clusters finish."""

    async def check(name: str) -> list[CheckResult]:
        own, there = config.clusters[name], config.for_cluster(name)
        if there.backend == "local":
            results = [CheckResult("backend", "ok", "`local` runs its jobs on this machine.")]
        elif there.backend == "simulated":
            results = [await _check_snapshot(own.snapshot or "")]
        else:
            login = own.login(kubeconfig, context)
            results = [it async for it in _check_live(there, *login, announce, database_url)]
        return [replace(each, cluster=name) for each in results]

    tasks = [asyncio.create_task(check(name)) for name in config.clusters]
    try:
        for finished in asyncio.as_completed(tasks):
            for result in await finished:
                yield result
    finally:
        await cancel_all(*tasks)


async def _check_snapshot(path: str) -> CheckResult:
    try:
        await asyncio.to_thread(load_cluster, path)
    except BerthError as error:
        return CheckResult("snapshot", "failed", error.message, error.remedy)
    return CheckResult("snapshot", "ok", f"`simulated` places its jobs' pods on {path}.")


async def _check_live(
    config: Config,
    kubeconfig: str | None,
    context: str | None,
    announce: Callable[[Config, KubeContext], None],
    database_url: str | None,
) -> AsyncIterator[CheckResult]:
    try:
        # A login may prompt, and has limits of its own.
        async with Kube.connect(kubeconfig, context, partial(announce, config)) as kube:
            async for result in _until_silent(kube, check_cluster(kube, config, database_url)):
                yield result
    except BerthError as error:
        remedy = error.remedy
        if isinstance(error, InvalidInput) and ("--kubeconfig" in remedy or "--context" in remedy):
            at = f"clusters.{config.cluster}"
            remedy += f" For this cluster, `{at}.kubeconfig` and `{at}.context` replace the flags."
        yield CheckResult("credentials", "failed", error.message, remedy)


async def _until_silent(
    kube: Kube, results: AsyncIterator[CheckResult]
) -> AsyncIterator[CheckResult]:
    """Pass the results on, and end with a failure if the next one takes too long."""
    check, seconds = "credentials", FIRST_ANSWER_SECONDS
    try:
        while True:
            async with asyncio.timeout(seconds):
                result = await anext(results, None)
            if result is None:
                return
            yield result
            check, seconds = "the remaining checks", CHECK_SECONDS
    except TimeoutError:
        message = f"Kubernetes at {kube.context} has not answered in {seconds} s."
        yield CheckResult(check, "failed", message, "Check the cluster, and the route to it.")
