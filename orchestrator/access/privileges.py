"""Keeps a submitter from gaining a node's rights, or Berth's."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence

from orchestrator.access.identity import Grant
from orchestrator.errors import Forbidden
from orchestrator.plan import Plan, predict_pod
from orchestrator.plan.planner import default_plan
from orchestrator.plan.staging import INIT_CONTAINER
from orchestrator.spec import Config, Job
from orchestrator.spec.fields import ROLES, Json

# By these, the operator's own spark-submit would read its files, run classes, or send its token.
_SUBMISSION_KEYS = re.compile(
    r"spark\.(kerberos\.|yarn\.|jars\.ivy|authenticate\.secret\."
    r"|hadoop\.(hadoop\.security|fs\.viewfs|.*credential\.provider\.path)"
    r"|kubernetes\.(authenticate\.|kerberos\.|context|driver\.master|file\.upload|.*[fF]eatureSteps))"
)
_HOST_NAMESPACES = ("hostNetwork", "hostPID", "hostIPC")

# What the config's `allow` calls it, what the user is told, and what else must not have changed.
Privilege = tuple[str, str, str]


def with_default_queue(job: Job, grant: Grant) -> Job:
    """Put a job that names no queue in the first one of the caller's token."""
    is_given = job.queue or not grant.queues
    return job if is_given else job.model_copy(update={"queue": grant.queues[0]})


def permitted_clusters(allowed: Sequence[str], of_token: Collection[str]) -> Sequence[str]:
    """Return those of a job's clusters that its token may use, or raise Forbidden if none."""
    if permitted := [name for name in allowed if name in (of_token or allowed)]:
        return permitted
    raise Forbidden(
        f"This token may use only the clusters {', '.join(of_token)}, and the job can go only to "
        f"{', '.join(allowed)}.",
        remedy="Change the job's `cluster` or `queue`, or ask for a token that names one of those.",
        code="cluster_not_allowed",
    )


def authorise(grant: Grant, config: Config, plan: Plan) -> None:
    """Raise Forbidden unless the caller may run this plan.

    What the platform's own defaults give every job is always allowed.
    """
    grant.require_submitter()
    _require("queue", plan.policy.queue, grant.queues)
    given = None if grant.role == "admin" else default_plan(config, plan.policy.queue)
    _require("namespace", plan.namespace, grant.namespaces or ((given.namespace,) if given else ()))
    for role in ROLES:
        usual = (given.role(role).service_account or "default",) if given else ()
        account = plan.role(role).service_account or "default"
        _require("service account", account, grant.service_accounts or usual)
    if given is None:
        return
    if config.backend == "local" and "local" not in config.allow:
        raise Forbidden(
            "On `local` a job runs with the server's own rights, so only admins submit.",
            remedy="Use an admin's token, or add `local` to the config's `allow`.",
        )
    gained = sorted(set(_privileges(plan)) - set(_privileges(given)))
    if denied := [(name, what) for name, what, _ in gained if name not in config.allow]:
        names, asked = (", ".join(dict.fromkeys(each)) for each in zip(*denied, strict=True))
        raise Forbidden(
            f"Only an admin may give a job {asked}.",
            remedy=f"Remove that, or have {names} added to the config's `allow`.",
        )


def _require(what: str, value: str, allowed: tuple[str, ...]) -> None:
    if allowed and value not in allowed:
        remedy = f"Use {' or '.join(allowed)}, or ask for a token that names {value}."
        raise Forbidden(f"This token may not use the {what} {value}.", remedy=remedy)


def _privileges(plan: Plan) -> Iterator[Privilege]:
    """Yield the privileges in the predicted pods, whether a template or a conf key gave them."""
    for key in filter(_SUBMISSION_KEYS.match, plan.conf):
        yield "submissionConf", f"the conf key {key}", plan.conf[key]
    if not plan.via_operator:  # There the operator creates these, with rights of its own.
        yield from _exposure(plan.operator_options)
    for role in ROLES:
        spec = predict_pod(plan, role)["spec"]
        yield from (("hostNamespaces", name, role) for name in _HOST_NAMESPACES if spec.get(name))
        if node := spec.get("nodeName"):
            yield "nodeName", f"the nodeName {node}", role
        if spec.get("securityContext", {}).get("windowsOptions", {}).get("hostProcess"):
            yield "privileged", "a host process", role
        paths = {
            v["name"]: v["hostPath"].get("path") for v in spec.get("volumes", ()) if "hostPath" in v
        }
        yield from (("hostPath", f"the hostPath {path}", role) for path in paths.values())
        for container in (*spec["containers"], *spec.get("initContainers", ())):
            yield from _of_container(container, paths, role)


def _exposure(options: Json) -> Iterator[Privilege]:
    """Yield what would have Berth open one of the driver's ports beyond the cluster."""
    for each in (options.get("sparkUIOptions", {}), *options.get("driverIngressOptions", ())):
        if (kind := each.get("serviceType", "ClusterIP")) != "ClusterIP":
            yield "exposure", f"a {kind} Service", repr(each)
        if url := each.get("ingressURLFormat"):
            yield "exposure", f"an Ingress at {url}", repr(each)
    for field in ("ingressAnnotations", "ingressTLS"):
        if value := options.get("sparkUIOptions", {}).get(field):
            yield "exposure", f"its own {field}", repr(value)


def _of_container(container: Json, host_paths: dict[str, str], role: str) -> Iterator[Privilege]:
    context = container.get("securityContext", {})
    is_sparks = container["name"] in (f"spark-kubernetes-{role}", INIT_CONTAINER)
    # A job runs its own code in Spark's container anyway, but may not take over the platform's.
    # It may set their resources, as a quota can require.
    rest = {field: value for field, value in container.items() if field != "resources"}
    identity = role if is_sparks else repr((role, rest))
    is_host_process = context.get("windowsOptions", {}).get("hostProcess")
    if context.get("privileged") or context.get("procMount") == "Unmasked" or is_host_process:
        yield "privileged", "a privileged container", identity
    for capability in context.get("capabilities", {}).get("add", ()):
        if capability != "NET_BIND_SERVICE":
            yield "privileged", f"the capability {capability}", identity
    for port in container.get("ports", ()):
        if port.get("hostPort"):
            yield "hostNamespaces", f"the hostPort {port['hostPort']}", identity
    for mount in container.get("volumeMounts", ()):
        if mount["name"] in host_paths:
            yield "hostPath", f"the hostPath {host_paths[mount['name']]}", repr((identity, mount))
