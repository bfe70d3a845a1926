"""Pure: what a plan must meet to run on Kubernetes, and the conf that it gets there."""

from __future__ import annotations

from orchestrator.errors import Fault
from orchestrator.plan import Plan, links, spark_env
from orchestrator.plan.measuring import measuring_conf
from orchestrator.plan.official_image import TMP
from orchestrator.plan.operator_features.memory_limits import limit_mib
from orchestrator.spec.operator_options import KUEUE_QUEUE
from orchestrator.spec.spark_conf import K8S

# `spark-submit` acts on these before there is a pod, so they would be dropped without a word.
_NEEDS_SUBMISSION = (
    f"{K8S}.driver.pod.featureSteps",
    f"{K8S}.hadoop.configMapName",
    f"{K8S}.kerberos.",
    "spark.kerberos.keytab",
)
_DELETE_EXECUTORS = f"{K8S}.executor.deleteOnTermination"
_DELETE_SERVICE = f"{K8S}.driver.service.deleteOnTermination"


def cluster_faults(plan: Plan) -> list[Fault]:
    """Return what stops a plan from running on any cluster."""
    faults = []
    if not (plan.driver.image and plan.executor.image):
        fix = "Set `image`, in the job or in the config's `defaults`."
        faults.append(Fault(("image",), "A job needs an image to run on a cluster.", fix))
    for key in ("spark.driver.host", "spark.driver.bindAddress"):
        if key in plan.conf:
            faults.append(Fault(("sparkConf", key), "Spark refuses this in a pod.", "Remove it."))
    return faults


def leaves_executors_to_berth(plan: Plan) -> bool:
    """Tell whether Berth deletes ended executors, once it has their output, in place of Spark."""
    # A job keeps its Service so as to start a second session, which needs Spark to have cleaned up.
    return _DELETE_EXECUTORS not in plan.conf and plan.conf.get(_DELETE_SERVICE) != "false"


def cluster_conf(plan: Plan) -> dict[str, str]:
    conf = {key: value for key, value in plan.conf.items() if key != "spark.master"}
    conf |= spark_env.overriding_conf(plan.executor.template)
    defaults = {f"{K8S}.executor.podNamePrefix": plan.name, **measuring_conf(plan)}
    if leaves_executors_to_berth(plan):
        defaults[_DELETE_EXECUTORS] = "false"
    if plan.deps.packages or any(each.startswith("ivy:") for each in plan.deps.jars):
        # Ivy's default is in the user's home, which the official images lack. The operator's own
        # spark-submit resolves packages too, and its pod can write only to /tmp.
        defaults["spark.jars.ivy"] = f"{TMP}/berth-ivy"
    if plan.staging.has_bundle:
        defaults |= links.CONF
    return {**defaults, **conf, **plan.staging.conf}


def direct_faults(plan: Plan) -> list[Fault]:
    """Return what stops a plan from running with no operator and no `spark-submit`."""
    fix = "Remove it, or use `backend: operator`."
    faults = cluster_faults(plan)
    options, size = plan.operator_options, plan.executor.size
    if options.get("suspend") and KUEUE_QUEUE not in options.get("labels", {}):
        problem = "Only the operator can do this: there is no application to resume."
        faults.append(Fault(("operator", "suspend"), problem, fix))
    if extra := limit_mib(options, "executor", size) - size.memory_mib:
        problem = "Only the operator's webhook can put an executor's limit above its request."
        raised = f"Remove it, and set `executor.memoryOverhead: {size.overhead_mib + extra}m` "
        raised += "to raise both. Or use `backend: operator`."
        faults.append(Fault(("operator", "executorMemoryLimit"), problem, raised))
    for key in plan.conf:
        if key.startswith(_NEEDS_SUBMISSION):
            faults.append(Fault(("sparkConf", key), "Only `spark-submit` acts on this.", fix))
    return faults
