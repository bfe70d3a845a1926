"""The claims that Spark creates as a job runs, in the simulator's terms."""

from __future__ import annotations

from collections.abc import Iterator

from orchestrator.plan.conf_volumes import volumes_in_conf, with_prefix
from orchestrator.plan.model import Plan
from orchestrator.plan.sizing import release
from orchestrator.spec.fields import Json, RoleName
from orchestrator.spec.spark_conf import EXECUTOR_ID, K8S, ON_DEMAND
from simulator.model.pod_volumes import PlannedClaim
from simulator.model.storage_objects import READ_WRITE_ONCE, READ_WRITE_ONCE_POD, ClaimSpec
from simulator.quantity import to_bytes

_OPTIONS = ("claimName", "storageClass", "sizeLimit")


def planned_claims(plan: Plan, role: RoleName, pod: Json) -> dict[str, PlannedClaim]:
    """Return, by volume, the pod's claims that Spark creates or that are written as if it would."""
    found = {}
    for volume, name in _claim_names(pod):
        if claim := _from_conf(plan, role, volume):
            found[volume] = claim
        elif not name or ON_DEMAND in name or EXECUTOR_ID in name:
            # Spark replaces neither in a pod template, and no real claim has capitals in its name.
            found[volume] = PlannedClaim(None, is_per_pod=True, lacks=_OPTIONS)
        elif role == "executor" and (claim := _created_for_driver(plan, name)):
            found[volume] = claim
    return found


def with_claims_as_written(plan: Plan, role: RoleName, pod: Json) -> Json:
    """Return the pod with its claims named as in the conf, where the user will look for them."""
    written = {
        volume["name"]: volume
        for volume, _ in volumes_in_conf(role, plan.conf)
        if "persistentVolumeClaim" in volume
    }
    if not written:
        return pod
    volumes = [written.get(volume["name"], volume) for volume in pod["spec"]["volumes"]]
    return pod | {"spec": pod["spec"] | {"volumes": volumes}}


def driver_claims(plan: Plan, driver: Json) -> Iterator[Json]:
    """Yield the claims that `spark-submit` would create for the driver's pod."""
    for volume, name in _claim_names(driver):
        if (claim := _from_conf(plan, "driver", volume)) and claim.spec:
            settings = with_prefix(plan.conf, f"{_prefix('driver')}{volume}.")
            labels = {**with_prefix(settings, "label."), "spark-app-selector": plan.app_id}
            annotations = with_prefix(settings, "annotation.")
            yield {
                "kind": "PersistentVolumeClaim",
                "metadata": {"name": name, "labels": labels, "annotations": annotations},
                "spec": {
                    "storageClassName": settings["options.storageClass"],
                    "accessModes": [_access_mode(plan)],
                    "resources": {"requests": {"storage": settings["options.sizeLimit"].strip()}},
                },
            }


def _claim_names(pod: Json) -> Iterator[tuple[str, str]]:
    for volume in pod["spec"].get("volumes") or ():
        if (source := volume.get("persistentVolumeClaim")) is not None:
            yield volume["name"], source.get("claimName") or ""


def _from_conf(plan: Plan, role: RoleName, volume: str) -> PlannedClaim | None:
    options = with_prefix(plan.conf, f"{_prefix(role)}{volume}.options.")
    name, class_name, size = map(options.get, _OPTIONS)
    if not name:
        return None
    is_per_pod = ON_DEMAND in name or (role == "executor" and EXECUTOR_ID in name)
    is_created = class_name is not None and size is not None
    amount = _bytes(size)
    if is_created and amount:
        spec = ClaimSpec(class_name, amount, frozenset([_access_mode(plan)]))
        return PlannedClaim(spec, is_per_pod, role == "executor" and not is_per_pod)
    if not (is_per_pod or is_created):
        return None
    given = {"storageClass": class_name is not None, "sizeLimit": amount}
    # Claims with a number in their names can be made beforehand, unlike those that Spark names.
    first = None if is_created or ON_DEMAND in name else name.replace(EXECUTOR_ID, "1")
    lacks = tuple(option for option, value in given.items() if not value)
    return PlannedClaim(None, is_per_pod, lacks=lacks, made_beforehand_as=first)


def _created_for_driver(plan: Plan, name: str) -> PlannedClaim | None:
    for key, value in with_prefix(plan.conf, _prefix("driver")).items():
        if key.endswith(".options.claimName") and value == name:
            claim = _from_conf(plan, "driver", key.partition(".")[0])
            return claim if claim and claim.spec else None
    return None


def _prefix(role: RoleName) -> str:
    return f"{K8S}.{role}.volumes.persistentVolumeClaim."


def _access_mode(plan: Plan) -> str:
    is_legacy = plan.conf.get(f"{K8S}.legacy.useReadWriteOnceAccessMode", "").lower() == "true"
    return (
        READ_WRITE_ONCE
        if is_legacy or release(plan.spark_version) < (4, 0)
        else READ_WRITE_ONCE_POD
    )


def _bytes(size: str | None) -> int:
    """Return a size in bytes, or 0 if the API server would refuse it."""
    try:
        return max(to_bytes((size or "").strip()), 0)
    except ValueError:
        return 0
