"""The checks of `berth doctor`: Java and Spark, credentials, namespaces, RBAC and the operator."""

from __future__ import annotations

import asyncio
import os
import secrets
from collections.abc import AsyncIterator, Callable

from orchestrator import open_files
from orchestrator.backends.local.installation import find_installation
from orchestrator.backends.operator import application
from orchestrator.diagnosis.refusals import (
    RbacDenied,
    UnknownResource,
    explain_refusal,
    parse_refusal,
)
from orchestrator.doctor.namespaces import find_namespace_fault
from orchestrator.doctor.operator import check_operator
from orchestrator.doctor.receivers import check_receivers
from orchestrator.doctor.results import AS_ADMINISTRATOR, CheckResult
from orchestrator.doctor.rights import (
    SERVER_RIGHTS,
    check_driver_rights,
    check_feature_rights,
    check_placement_rights,
    check_queue_limit_rights,
    check_server_rights,
    check_ui_rights,
)
from orchestrator.errors import BerthError
from orchestrator.kube import Kube, KubeContext, KubeError, Reflector
from orchestrator.leader.unknown_drivers import find_unknown_drivers
from orchestrator.plan import Attempt, Plan, predict_pod
from orchestrator.plan.operator_features.labels import APP_NAME, LAUNCHED_BY_OPERATOR
from orchestrator.plan.planner import default_plan
from orchestrator.spec import Config
from orchestrator.spec.fields import Json
from orchestrator.store.store import sqlite_path
from orchestrator.timing import cancel_all, wait_for

_MANY_DRIVERS = 1000


async def run_checks(
    config: Config,
    kubeconfig: str | None,
    context: str | None = None,
    announce: Callable[[KubeContext], None] = lambda _: None,
    database_url: str | None = None,
    *,
    notify: bool = False,
) -> AsyncIterator[CheckResult]:
    """Run each check that applies to the config, and yield its result as soon as it is known.

    With `notify`, each receiver of notifications is sent a test message.
    """
    yield await asyncio.to_thread(_check_java_and_spark, is_needed=config.backend == "local")
    async for result in check_receivers(config, send_test=notify):
        yield result
    if config.backend in SERVER_RIGHTS and (room := open_files.left_for_drivers()) < _MANY_DRIVERS:
        message = (
            f"A server here may open {open_files.limit():,} files, so it follows the logs of "
            f"{room:,} drivers, and polls those of any more."
        )
        yield CheckResult("open files", "warning", message, open_files.REMEDY)
    names_a_cluster = kubeconfig or context or os.environ.get("KUBECONFIG")
    if config.backend not in SERVER_RIGHTS and not names_a_cluster:
        return
    try:
        async with Kube.connect(kubeconfig, context, announce) as kube:
            version = (await kube.call("GET", "/version"))["gitVersion"]
            yield CheckResult(
                "credentials", "ok", f"Kubernetes {version} at {kube.context} answers."
            )
            if warning := kube.context.namespace_warning(config.namespace):
                yield CheckResult("the context's namespace", "warning", *warning)
            async for result in _check_cluster(kube, config):
                yield result
            yield await _check_drivers_are_known(kube, config, database_url)
    except BerthError as error:
        yield CheckResult("credentials", "failed", error.message, error.remedy)


async def _check_drivers_are_known(
    kube: Kube, config: Config, database_url: str | None
) -> CheckResult:
    check = "unknown drivers"
    if not database_url:
        return CheckResult(check, "ok", "Not looked for: that needs --database or --data-dir.")
    path = sqlite_path(database_url)  # PostgreSQL's URL is not shown: it may hold a password.
    database = f"The database at {path}" if path else "The database"
    try:
        unknown = await find_unknown_drivers(kube, config, database_url)
    except BerthError as error:
        return CheckResult(check, "warning", f"Cannot look for any. {error.message}", error.remedy)
    if not unknown:
        return CheckResult(check, "ok", f"{database} knows every driver with Berth's labels.")
    message = f"{database} doesn't know these, which have Berth's labels: {', '.join(unknown)}."
    remedy = (
        "Check that this is your servers' database. If it is, they are from after a restored "
        "backup, or another Berth's: delete those that are yours."
    )
    return CheckResult(check, "warning", message, remedy)


def _check_java_and_spark(*, is_needed: bool) -> CheckResult:
    try:
        found = find_installation(os.environ)
    except BerthError as error:
        if is_needed:
            return CheckResult("Java and Spark", "failed", error.message, error.remedy)
        return CheckResult("Java and Spark", "ok", "Only the `local` backend needs them.")
    return CheckResult("Java and Spark", "ok", f"{found.java_home}, and {found.spark_home}")


async def _check_cluster(kube: Kube, config: Config) -> AsyncIterator[CheckResult]:
    backend = config.backend if config.backend in SERVER_RIGHTS else "operator"
    attempt = Attempt(f"d{secrets.token_hex(4)}")
    plans = [default_plan(config, queue, attempt) for queue in (None, *config.queues)]
    limited = {name for name, queue in config.queues.items() if queue.limits}
    for namespace in dict.fromkeys(plan.namespace for plan in plans):
        distinct = {each.shape: each for each in plans if each.namespace == namespace}.values()
        for plan in distinct:
            if fault := await find_namespace_fault(kube, plan):
                yield fault
                break
        yield await check_server_rights(kube, backend, namespace)
        async for result in check_ui_rights(kube, namespace):
            yield result
        if any(plan.policy.queue in limited for plan in plans if plan.namespace == namespace):
            async for result in check_queue_limit_rights(kube, namespace):
                yield result
        for plan in distinct if backend == "direct" else ():
            async for result in check_feature_rights(kube, plan):
                yield result
    async for result in check_placement_rights(kube):
        yield result
    for plan in {(each.namespace, each.driver.service_account): each for each in plans}.values():
        yield await check_driver_rights(kube, plan)
    if backend == "operator":
        for plan in {each.namespace: each for each in plans}.values():
            async for result in check_operator(kube, plan):
                yield result
