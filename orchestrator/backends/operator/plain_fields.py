"""Pure: a SparkApplication for a CRD that has no `template`. These fields need the webhook."""

from __future__ import annotations

from dataclasses import replace

from orchestrator.backends.operator.application import render
from orchestrator.errors import BerthError
from orchestrator.plan import Plan, RolePlan
from orchestrator.plan.official_image import WORKING_DIR, can_write_to_image
from orchestrator.plan.staging import FETCH_SECRET_DIR, FETCH_SECRET_VOLUME, WORK
from orchestrator.spec.fields import ROLES, Json
from orchestrator.spec.merging import copy_json, distinct
from orchestrator.spec.spark_conf import DYNAMIC

_POD_FIELDS = (
    *("affinity", "dnsConfig", "hostAliases", "hostNetwork", "initContainers", "nodeSelector"),
    *("schedulerName", "shareProcessNamespace", "terminationGracePeriodSeconds", "tolerations"),
)
_CONTAINER_FIELDS = ("env", "envFrom", "securityContext", "volumeMounts")
# Other fields carry these, or a pod does as well without them.
_NO_LOSS = ("dnsPolicy", "enableServiceLinks", "serviceAccountName", "name", "restartPolicy")


def without_working_dir(plan: Plan) -> Plan:
    """Move Berth's working directory to the official image's, as no plain field sets one."""

    def moved(role: RolePlan) -> RolePlan:
        if role.template["spec"]["containers"][0].get("workingDir") != WORK:
            return role
        template = copy_json(role.template)
        spec = template["spec"]
        spark = spec["containers"][0]
        del spark["workingDir"]
        context = spec.get("securityContext", {}) | spark.get("securityContext", {})
        # A main jar has to be there beforehand. Otherwise the image's own files stay in sight, if
        # Spark can write beside them.
        needs_volume = plan.runs_on_jvm or not can_write_to_image(context)
        for mount in spark["volumeMounts"]:
            if mount["mountPath"] == WORK and needs_volume:
                mount["mountPath"] = WORKING_DIR
        # The webhook adds only the volumes that Spark's own container mounts.
        if any(volume["name"] == FETCH_SECRET_VOLUME for volume in spec["volumes"]):
            spark["volumeMounts"].append(
                {"name": FETCH_SECRET_VOLUME, "mountPath": FETCH_SECRET_DIR}
            )
        for variable in spark.get("env", ()):
            if variable["name"] == "PYTHONPATH" and "value" in variable:
                variable["value"] = variable["value"].replace(WORK, WORKING_DIR)
        return replace(role, template=template)

    staging = replace(plan.staging, main=plan.staging.main.replace(WORK, WORKING_DIR))
    return replace(plan, staging=staging, driver=moved(plan.driver), executor=moved(plan.executor))


def render_plain(plan: Plan) -> Json:
    application = render(without_working_dir(plan))
    spec, volumes, left_over = application["spec"], [], []
    for role in ROLES:
        template = spec[role].pop("template")
        volumes += template["spec"].pop("volumes", [])
        spec[role] |= _take_fields(template)
        left_over += [f"{role}.podTemplate {field}" for field in _remaining(template)]
    if len(volumes := distinct(volumes)) > len({volume["name"] for volume in volumes}):
        left_over.append("a volume that differs between the roles")
    if left_over:
        raise BerthError(
            f"This cluster's SparkApplication CRD has no `template`, and no field for: "
            f"{', '.join(left_over)}.",
            remedy="Upgrade the operator and its CRD to v2.1 or later, or use `backend: direct`.",
            code="crd_too_old",
        )
    spec |= {"volumes": volumes} if volumes else {}
    if archives := spec.get("deps", {}).pop("archives", None):
        spec["sparkConf"]["spark.archives"] = ",".join(archives)
    tracking = spec.get("dynamicAllocation", {}).pop("shuffleTrackingEnabled", None)
    if tracking is not None:
        spec["sparkConf"][f"{DYNAMIC}.shuffleTracking.enabled"] = str(tracking).lower()
    return application


def _take_fields(template: Json) -> Json:
    pod, metadata = template["spec"], template["metadata"]
    spark, *sidecars = pod["containers"]
    fields = {key: metadata[key] for key in ("labels", "annotations") if key in metadata}
    fields |= {key: pod.pop(key) for key in _POD_FIELDS if key in pod}
    fields |= {key: spark.pop(key) for key in _CONTAINER_FIELDS if key in spark}
    fields |= {"sidecars": sidecars, "podSecurityContext": pod.pop("securityContext", None)}
    limits = spark.get("resources", {}).get("limits", {})
    if gpu := next((name for name in limits if "/" in name), None):
        fields["gpu"] = {"name": gpu, "quantity": int(limits.pop(gpu))}
    return {key: value for key, value in fields.items() if value or value == 0}


def _remaining(template: Json) -> list[str]:
    pod = template["spec"]
    spark = pod.pop("containers")[0]
    resources = spark.pop("resources", {})
    sizes = [f"limits.{name}" for name in resources.get("limits", {}) if name != "memory"]
    sizes += [f"requests.{n}" for n in resources.get("requests", {}) if n not in ("cpu", "memory")]
    return [field for field in (*pod, *spark, *sizes) if field not in _NO_LOSS]
