"""The `direct` backend: Berth creates the driver pod itself, as `spark-submit` would."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

import orjson

from orchestrator.backends.kubernetes.backend import KubernetesBackend
from orchestrator.backends.kubernetes.creation import refusal_behind
from orchestrator.backends.kubernetes.rules import cluster_conf, direct_faults
from orchestrator.backends.kubernetes.run import KubernetesRun
from orchestrator.backends.properties import to_properties
from orchestrator.diagnosis.refusals import RbacDenied, UnknownResource
from orchestrator.errors import BerthError, Fault, Reason
from orchestrator.plan import Plan, pods, predict_pod
from orchestrator.plan.claims import driver_claims
from orchestrator.plan.conf_volumes import TEMPLATE_DIR, with_prefix
from orchestrator.plan.operator_features import (
    operator_objects,
    operator_template,
    with_operator_features,
)
from orchestrator.plan.operator_features.batch_scheduling import pod_groups
from orchestrator.plan.operator_features.labels import app_name
from orchestrator.plan.operator_features.ui import ui_service, ui_url
from orchestrator.plan.sizing import default_overhead_factor
from orchestrator.plan.spark_ports import service_ports
from orchestrator.records import AttemptRecord, Observation
from orchestrator.spec.fields import Json
from orchestrator.spec.spark_conf import DEPS_BY_KEY, K8S
from orchestrator.status import Links, State
from orchestrator.timing import all_of

_RESOURCE_TYPES = {"Python": "python", "R": "r"}
_VANISHED = Reason(
    "pod_deleted",
    "The driver's pod was deleted while Berth was not watching, so its outcome is unknown.",
    "Check the job's output before you submit it again.",
)


class DirectBackend(KubernetesBackend):
    name = "direct"

    def _faults(self, plan: Plan) -> list[Fault]:
        return direct_faults(plan)

    def _run(self, job_id: str, attempt: AttemptRecord) -> KubernetesRun:
        return DirectRun(self.context, job_id, attempt)


class DirectRun(KubernetesRun):
    _plan: Plan | None = None  # Unknown to a server that only removes the attempt.

    async def _create_all(self, plan: Plan) -> None:
        self._plan, driver = plan, predict_pod(plan, "driver")
        owned = [_config_map(plan), _service(plan), *await self._fetch_secrets(plan)]
        groups, others = _split_groups(operator_objects(plan))
        for group in groups:  # Volcano's webhook may refuse a pod whose group does not exist.
            await self._create_group(plan, group)
        pod = await self._creator.create(f"{self._core}/pods", driver, "the driver")
        self._tracker.record_creation(pod)
        await all_of(self._creator.own(pod, group) for group in groups)
        # The driver can't start without its ConfigMap, and the lease is checked again for that. So
        # a pod that a former leader's request creates late never runs. Nor does one for which
        # something that the job asks for is refused.
        for batch in ([*others, *driver_claims(plan, driver)], owned):
            await all_of(self._creator.create_owned(pod, plan, each) for each in batch)

    async def _create_group(self, plan: Plan, group: Json) -> None:
        try:
            await self._creator.create_owned(None, plan, group)
        except BerthError as error:
            if isinstance(refusal := refusal_behind(error), RbacDenied):
                # The role `edit`, which is the usual remedy, doesn't cover these.
                remedy = (
                    "Let Berth create, get, patch and delete podgroups in the job's namespace. In "
                    "the chart, set `rbac.podGroups: true`."
                )
                raise BerthError.from_reason(replace(error.reason, remedy=remedy)) from None
            if not isinstance(refusal, UnknownResource):
                raise
            scheduler = plan.operator_options["batchScheduler"]
            raise BerthError(
                f"`batchScheduler: {scheduler}` needs a PodGroup of {group['apiVersion']}, and "
                "this cluster has no such kind.",
                remedy="Install that scheduler, or remove `batchScheduler`. To choose a scheduler "
                "that has no groups, use `schedulerName`.",
                code="no_batch_scheduler",
            ) from None

    async def stop(self) -> None:
        await super().stop()
        if not self._is_removed:  # The pods may be kept, but a group holds its queue's quota.
            await self._delete_all(_split_groups(self._operator_objects())[0])

    async def _exists(self) -> bool:
        if self._observed.history.driver is None and (
            pod := await self._kube.get(self._driver_path)
        ):
            self._tracker.record_answer(pod)
        return self._observed.history.driver is not None

    async def _complete(self, seen: Observation, plan: Plan) -> Observation:
        self._plan = plan
        if not await self._exists():
            return await self._explain_vanished(_VANISHED)
        return replace(seen, links=self._links(plan)) if seen.state is State.RUNNING else seen

    def _links(self, plan: Plan) -> Links | None:
        if not (port := service_ports(plan.conf, plan.spark_version).get("spark-ui")):
            return None
        if (url := ui_url(plan)) and url.hostname:
            return Links(spark_ui=url.geturl())
        name = _service_name(self._attempt.name)
        if service := ui_service(plan):
            name, port = service["metadata"]["name"], service["spec"]["ports"][0]["port"]
        return Links(spark_ui=f"http://{name}.{self._attempt.namespace}.svc:{port}")

    def _why_lost(self) -> tuple[str, str]:
        cause = "Berth sent them, so an admission webhook or policy has probably removed them."
        return cause, "Look for it with `kubectl get mutatingwebhookconfigurations`."

    async def _delete_own_objects(self) -> None:
        await self._deleter.delete(f"{self._core}/services/{_service_name(self._attempt.name)}")
        await self._deleter.delete(
            f"{self._core}/configmaps/{pods.conf_map_name(self._attempt.name)}"
        )
        await self._delete_all(self._operator_objects())

    def _operator_objects(self) -> Sequence[Json]:
        """Return the attempt's other objects or, with no plan, those that may have no owner."""
        return operator_objects(self._plan) if self._plan else pod_groups(self._attempt.name)

    async def _delete_all(self, manifests: Iterable[Json]) -> None:
        await all_of(self._deleter.delete(self._creator.path_of(each)) for each in manifests)


def _split_groups(manifests: Sequence[Json]) -> tuple[list[Json], list[Json]]:
    groups = [each for each in manifests if each["kind"] == "PodGroup"]
    return groups, [each for each in manifests if each not in groups]


def _service_name(plan_name: str) -> str:
    return f"{plan_name}-driver-svc"


def _service(plan: Plan) -> Json:
    prefix = f"{K8S}.driver.service."
    labels = {**with_prefix(plan.conf, f"{prefix}label."), "spark-app-selector": plan.app_id}
    spec: Json = {
        "clusterIP": "None",
        "publishNotReadyAddresses": True,  # A slow sidecar must not hide the driver from executors.
        "selector": {"spark-app-selector": plan.app_id, "spark-role": "driver"},
        "ports": [
            {"name": name, "port": n}
            for name, n in service_ports(plan.conf, plan.spark_version).items()
        ],
    }
    for port in spec["ports"]:
        port |= {"appProtocol": "grpc"} if port["name"] == "spark-connect" else {}
    if policy := plan.conf.get(f"{prefix}ipFamilyPolicy"):
        spec["ipFamilyPolicy"] = policy
    if families := plan.conf.get(f"{prefix}ipFamilies"):
        spec["ipFamilies"] = families.split(",")
    annotations = with_prefix(plan.conf, f"{prefix}annotation.")
    metadata = {"name": _service_name(plan.name), "labels": labels, "annotations": annotations}
    return {"kind": "Service", "metadata": metadata, "spec": spec}


def _config_map(plan: Plan) -> Json:
    template = {"apiVersion": "v1", "kind": "Pod", **operator_template(plan, "executor")}
    data = {
        pods.PROPERTIES_FILE: to_properties(driver_conf(plan)),
        pods.TEMPLATE_FILE: orjson.dumps(template).decode(),
    }
    metadata = {"name": pods.conf_map_name(plan.name)}
    return {"kind": "ConfigMap", "metadata": metadata, "immutable": True, "data": data}


def driver_conf(plan: Plan) -> dict[str, str]:
    """Return the plan's conf, and all that a submission in cluster mode would add to it."""
    plan = with_operator_features(plan)
    port_of, deps = service_ports(plan.conf, plan.spark_version), plan.staging.deps
    if plan.runs_on_jvm and plan.main != "spark-internal":
        deps = deps.model_copy(update={"jars": (*deps.jars, plan.staging.main)})
    added = {
        "spark.master": "k8s://https://kubernetes.default.svc:443",
        "spark.app.id": plan.app_id,
        "spark.app.name": app_name(plan),
        "spark.submit.deployMode": "cluster",
        "spark.driver.host": f"{_service_name(plan.name)}.{plan.namespace}.svc",
        "spark.driver.port": str(port_of.get("driver-rpc-port", "")),
        "spark.driver.blockManager.port": str(port_of.get("blockmanager", "")),
        f"{K8S}.submitInDriver": "true",
        f"{K8S}.namespace": plan.namespace,
        f"{K8S}.driver.pod.name": plan.driver_pod_name,
        f"{K8S}.resource.type": _RESOURCE_TYPES.get(plan.type, "java"),
        f"{K8S}.container.image.pullPolicy": plan.image_pull_policy,
        f"{K8S}.container.image.pullSecrets": ",".join(plan.image_pull_secrets),
        f"{K8S}.executor.container.image": plan.executor.image,
        f"{K8S}.executor.podTemplateFile": f"{TEMPLATE_DIR}/{pods.TEMPLATE_FILE}",
        f"{K8S}.executor.podTemplateContainerName": "spark-kubernetes-executor",
        **{key: ",".join(getattr(deps, name)) for key, name in DEPS_BY_KEY.items()},
    }
    return {
        f"{K8S}.memoryOverheadFactor": default_overhead_factor(plan.type),
        **cluster_conf(plan),
        **{key: value for key, value in added.items() if value},
    }
