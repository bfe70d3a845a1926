"""The checks of one Kubernetes cluster, once Berth has logged in to it."""

from __future__ import annotations

import secrets
from collections.abc import AsyncIterator

from orchestrator.doctor.namespaces import find_namespace_fault
from orchestrator.doctor.operator import check_operator
from orchestrator.doctor.results import CheckResult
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
from orchestrator.kube import Kube
from orchestrator.leader.unknown_drivers import find_unknown_drivers
from orchestrator.plan import Attempt
from orchestrator.plan.planner import default_plan
from orchestrator.spec import Config
from orchestrator.store.store import sqlite_path


async def check_cluster(
    kube: Kube, config: Config, database_url: str | None
) -> AsyncIterator[CheckResult]:
    """Yield each result as soon as it is known. Raise BerthError if a call fails."""
    version = (await kube.call("GET", "/version"))["gitVersion"]
    yield CheckResult("credentials", "ok", f"Kubernetes {version} at {kube.context} answers.")
    if warning := kube.context.namespace_warning(config.namespace):
        yield CheckResult("the context's namespace", "warning", *warning)
    async for result in _check_what_jobs_need(kube, config):
        yield result
    yield await _check_drivers_are_known(kube, config, database_url)


async def _check_what_jobs_need(kube: Kube, config: Config) -> AsyncIterator[CheckResult]:
    backend = config.backend if config.backend in SERVER_RIGHTS else "operator"
    attempt = Attempt(f"d{secrets.token_hex(4)}")
    plans = [default_plan(config, queue, attempt) for queue in (None, *config.queues)]
    plans = [plan for plan in plans if _may_use_cluster(config, plan.policy.queue)]
    if not plans:
        remedy = f"Add {config.cluster} to the `clusters` of a queue."
        yield CheckResult("queues", "warning", "No queue may use this cluster.", remedy)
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


def _may_use_cluster(config: Config, queue: str) -> bool:
    allowed = config.queues[queue].clusters if queue in config.queues else ()
    return not allowed or config.cluster_names[0] in allowed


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
