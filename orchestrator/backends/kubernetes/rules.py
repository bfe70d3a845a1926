"""Pure: what a plan must meet to run on Kubernetes, and the conf that it gets there."""

from __future__ import annotations

from orchestrator.errors import Fault
from orchestrator.plan import Plan
from orchestrator.spec.spark_conf import K8S

# `spark-submit` acts on these before there is a pod, so they would be dropped without a word.
_NEEDS_SUBMISSION = (
    f"{K8S}.driver.pod.featureSteps",
    f"{K8S}.hadoop.configMapName",
    f"{K8S}.kerberos.",
    "spark.kerberos.keytab",
)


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


def cluster_conf(plan: Plan) -> dict[str, str]:
    conf = {key: value for key, value in plan.conf.items() if key != "spark.master"}
    return {"spark.kubernetes.executor.podNamePrefix": plan.name, **conf, **plan.staging.conf}


def direct_faults(plan: Plan) -> list[Fault]:
    """Return what stops a plan from running with no operator and no `spark-submit`."""
    fix = "Remove it, or use `backend: operator`."
    faults = cluster_faults(plan)
    for name in plan.operator_options.keys() - {"labels", "annotations"}:
        faults.append(Fault((name,), "Only the operator can do this.", fix))
    for key, value in plan.conf.items():
        is_claim = key.startswith(f"{K8S}.driver.volumes.") and value == "OnDemand"
        if is_claim or key.startswith(_NEEDS_SUBMISSION):
            faults.append(Fault(("sparkConf", key), "Only `spark-submit` acts on this.", fix))
    return faults
