"""Gives a reason for each claim that holds a job back wherever its pods land."""

from orchestrator.check.formatting import format_amount, format_names
from orchestrator.check.placed_job import PlacedJob
from orchestrator.errors import Reason
from orchestrator.plan.simulation import gang_of
from orchestrator.spec.spark_conf import K8S, ON_DEMAND
from simulator import Verdict
from simulator.gang.claims import ClaimLimit, claim_limits
from simulator.model.claims import PodClaim, Problem
from simulator.model.state import ClusterState

SHARING_REMEDY = "use a ReadWriteMany claim, or give each pod a claim of its own"


def claim_reasons(placed: PlacedJob) -> list[Reason]:
    """Return a reason for each claim that stops the job's next pod."""
    placement, plan = placed.placement, placed.plan
    is_never = placement.verdict is Verdict.NEVER
    cluster = placed.cluster.at_rest() if is_never else placed.cluster
    # A claim that would stop only a later executor is not what the job waits for.
    executors = min(placement.placed + 1, plan.instances)
    needed = {"driver": 1, "executor": max(executors, min(plan.min_instances, plan.instances))}
    reasons = (
        _unusable(cluster.state, plan.namespace, it) if it.claim.problem else _exclusive(it)
        for it in claim_limits(cluster.state, gang_of(plan, placed.pods).pods(cluster))
        if it.pods < needed[it.role]
    )
    return list({reason.message: reason for reason in reasons}.values())


def name_claim(claim: PodClaim, *, with_size: bool = False) -> str:
    """Name a claim. One that is made for each pod has no name yet, so it goes by its volume."""
    mount = claim.mount
    name = (
        f"the new claim of volume {mount.volume}" if mount.is_per_pod else f"the claim {claim.name}"
    )
    size = claim.spec.size if with_size and claim.spec else 0
    return f"{name} ({format_amount('storage', size * 1000)})" if size else name


def name_class(claim: PodClaim) -> str:
    name = claim.spec and claim.spec.class_name
    return f"the storage class {name}" if name else "no storage class"


def _unusable(state: ClusterState, namespace: str, limit: ClaimLimit) -> Reason:
    claim, name = limit.claim, f"{namespace}/{limit.claim.name}"
    volume = claim.claim and claim.claim.volume_name
    look = f"`kubectl describe pvc -n {namespace} {claim.name}`"
    match claim.problem:
        case Problem.NEVER_CREATED:
            return _never_created(limit)
        case Problem.NO_CLASS:
            return _no_class(state, claim)
        case Problem.LOST:
            return Reason(
                "claim_unusable",
                f"The claim {name} is Lost: its volume, {volume}, no longer exists.",
                "Restore the PersistentVolume, or create the claim anew.",
            )
        case Problem.DELETING:
            return Reason(
                "claim_unusable",
                f"The claim {name} is being deleted, so no new pod may use it.",
                "Create it anew once it is gone, or use another claim.",
            )
        case Problem.UNBOUND | Problem.VOLUME_MISSING:
            state_now = f"waits for its volume, {volume}" if volume else "is not bound yet"
            return Reason(
                "claim_unbound",
                f"The claim {name}, of {name_class(claim)}, {state_now}.",
                f"The job can start once the claim is bound. If it stays so, {look} says why.",
            )
    return Reason(
        "missing_claim",
        f"There is no PersistentVolumeClaim {name}, for the volume {claim.mount.volume}.",
        f"Create the claim {claim.name} in the namespace {namespace}, or correct its name.",
    )


def _never_created(limit: ClaimLimit) -> Reason:
    mount = limit.claim.mount
    stem, lacks = _options(limit), mount.planned.lacks if mount.planned else ()
    subject = (
        f"Spark won't create the claim {mount.claim} of the {limit.role}'s volume {mount.volume}"
    )
    if "claimName" in lacks:
        message = f"{subject}: it takes on-demand claims only from a `claimName` in its conf."
        mount_key = f"`{stem.removesuffix('.options')}.mount.path`"
        keys = ", ".join([mount_key, *(f"`{stem}.{it}`" for it in lacks)])
        remedy = f"Describe the volume in `sparkConf` and not in a pod template: set {keys}."
    else:
        message = (
            f"{subject}, which has no valid {' or '.join(lacks)}. The pod would wait for ever."
        )
        keys = " and ".join(f"`{stem}.{it}`" for it in lacks)
        example = " A size is a Kubernetes quantity, such as 100Gi." if "sizeLimit" in lacks else ""
        remedy = f"In `sparkConf`, set {keys}.{example}"
    return Reason("claim_never_created", message, remedy)


def _no_class(state: ClusterState, claim: PodClaim) -> Reason:
    name, wanted = name_claim(claim), claim.spec and claim.spec.class_name
    if wanted:
        message = f"There is no storage class {wanted}, which {name} asks for."
    elif wanted is None:
        message = f"There is no default storage class, and {name} names none."
    else:
        message = f"No free PersistentVolume suits {name}, which asks for no storage class."
    known = format_names([it.name for it in state.storage.classes], 8)
    choice = f"Give it one of the cluster's storage classes ({known})" if known else None
    remedy = f"{choice or 'Have a storage class created'}, or add a PersistentVolume that suits it."
    return Reason("missing_storage_class", message, remedy)


def _exclusive(limit: ClaimLimit) -> Reason:
    claim, holder = limit.claim, limit.holder
    if claim.mount.is_created_by_each_pod:
        first = "the first executor" if limit.pods else "another pod"
        return Reason(
            "claim_name_collides",
            f"Spark creates the claim {claim.name} for each executor, as it has a storageClass and "
            f"a sizeLimit. That fails once {first} has it.",
            f"In `sparkConf`, set `{_options(limit)}.claimName` to {ON_DEMAND}. To share a claim "
            "that exists, remove its storageClass and sizeLimit instead.",
        )
    subject = f"The claim {claim.name} is ReadWriteOncePod"
    if holder:
        who = "a job that was launched" if holder.is_simulated else f"the pod {holder.name}"
        remedy = "The job can start once that has ended. To run beside it, use another claim."
        return Reason("volume_in_use", f"{subject}, and {who} has it.", remedy)
    first = "one executor" if limit.pods else "the driver, and no executor,"
    return Reason(
        "volume_in_use",
        f"{subject}, so only {first} can have it.",
        f"Mount it only in the driver, {SHARING_REMEDY}.",
    )


def _options(limit: ClaimLimit) -> str:
    return f"{K8S}.{limit.role}.volumes.persistentVolumeClaim.{limit.claim.mount.volume}.options"
