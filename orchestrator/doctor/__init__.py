"""The checks of `berth doctor`: Java and Spark, credentials, namespaces, RBAC and the operator."""

from __future__ import annotations

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator, Callable
from functools import partial

from orchestrator import open_files
from orchestrator.backends.local.installation import find_installation
from orchestrator.doctor.cluster import check_cluster
from orchestrator.doctor.receivers import check_receivers
from orchestrator.doctor.results import CheckResult
from orchestrator.doctor.rights import SERVER_RIGHTS
from orchestrator.doctor.several_clusters import check_each_cluster
from orchestrator.errors import BerthError
from orchestrator.kube import Kube, KubeContext
from orchestrator.spec import Config

_MANY_DRIVERS = 1000


async def run_checks(
    config: Config,
    kubeconfig: str | None,
    context: str | None = None,
    announce: Callable[[Config, KubeContext], None] = lambda *_: None,
    database_url: str | None = None,
    *,
    notify: bool = False,
) -> AsyncIterator[CheckResult]:
    """Run each check that applies to the config, and yield its result as soon as it is known.

    With `notify`, each receiver of notifications is sent a test message.
    """
    backends = config.backends
    yield await asyncio.to_thread(_check_java_and_spark, is_needed="local" in backends)
    async for result in check_receivers(config, send_test=notify):
        yield result
    if backends & SERVER_RIGHTS.keys() and (room := open_files.left_for_drivers()) < _MANY_DRIVERS:
        message = (
            f"A server here may open {open_files.limit():,} files, so it follows the logs of "
            f"{room:,} drivers, and polls those of any more."
        )
        yield CheckResult("open files", "warning", message, open_files.REMEDY)
    if config.clusters:
        each_cluster = check_each_cluster(config, kubeconfig, context, announce, database_url)
        async with contextlib.aclosing(each_cluster):
            async for result in each_cluster:
                yield result
        return
    names_a_cluster = kubeconfig or context or os.environ.get("KUBECONFIG")
    if config.backend not in SERVER_RIGHTS and not names_a_cluster:
        return
    try:
        async with Kube.connect(kubeconfig, context, partial(announce, config)) as kube:
            async for result in check_cluster(kube, config, database_url):
                yield result
    except BerthError as error:
        yield CheckResult("credentials", "failed", error.message, error.remedy)


def _check_java_and_spark(*, is_needed: bool) -> CheckResult:
    try:
        found = find_installation(os.environ)
    except BerthError as error:
        if is_needed:
            return CheckResult("Java and Spark", "failed", error.message, error.remedy)
        return CheckResult("Java and Spark", "ok", "Only the `local` backend needs them.")
    return CheckResult("Java and Spark", "ok", f"{found.java_home}, and {found.spark_home}")
