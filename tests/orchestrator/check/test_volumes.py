"""What `berth check` says of a job's volumes, from its file to the reason."""

import pytest

from orchestrator.plan import make_plan, predict_pod
from orchestrator.spec.fields import ROLES
from simulator.model.labels import HOSTNAME
from tests.orchestrator.check.jobs import check, in_pod, manifest, read
from tests.simulator.objects import ZONE, near, node, pod
from tests.simulator.storage import (
    RWOP,
    RWX,
    STATIC,
    attach_limit,
    bound,
    capacity,
    claim,
    ephemeral,
    listed,
    mounting,
    storage_class,
)

NODES = [node("a", 8, labels={ZONE: "a"}), node("b", 8, labels={ZONE: "b"})]
THREE = {"instances": 3, "minInstances": 3}
SCRATCH = "spark-local-dir-1"
STEM = f"spark.kubernetes.executor.volumes.persistentVolumeClaim.{SCRATCH}"


def conf(role="executor", **options):
    options = {"claimName": "OnDemand", "storageClass": "fast", "sizeLimit": "50Gi", **options}
    stem = STEM.replace("executor", role)
    given = {f"{stem}.options.{key}": it for key, it in options.items() if it is not None}
    return {f"{stem}.mount.path": "/scratch", **given}


def on_demand(**options):
    return {"executor": THREE, "sparkConf": conf(**options)}


def executors_with(volumes, **spec):
    return {"executor": THREE | in_pod(volumes=volumes, **spec)}


SHARING = executors_with(mounting("data"))
LOST = [bound()[0] | {"status": {"phase": "Lost"}}]
IN_ZONE_C = bound(mode=RWX)
IN_ZONE_C[1]["metadata"]["labels"] = {ZONE: "c"}
HELD = [*bound(mode=RWOP), pod("writer", nodeName="a", volumes=mounting("data"))]
DISK = [{"name": "disk", "gcePersistentDisk": {"pdName": "pd-1"}}]

REASONS = [
    ("never", "missing_claim", SHARING, [], "default/data", "Create the claim data"),
    ("never", "claim_unusable", SHARING, LOST, "Lost", "Restore"),
    ("never", "claim_unusable", SHARING, [claim(deletionTimestamp="now")], "deleted", "anew"),
    (
        "wait",
        "claim_unbound",
        SHARING,
        [claim(), storage_class(mode="Immediate")],
        "fast",
        "describe",
    ),
    (
        "never",
        "missing_storage_class",
        on_demand(storageClass="fsat"),
        [storage_class()],
        "fsat",
        "(fast)",
    ),
    ("never", "missing_storage_class", executors_with(ephemeral(None)), [], "default", "created"),
    (
        "never",
        "claim_never_created",
        on_demand(claimName="d-SPARK_EXECUTOR_ID", sizeLimit=None),
        [],
        "sizeLimit",
        STEM,
    ),
    ("never", "volume_in_use", SHARING, bound(mode=RWOP), "data is ReadWriteOncePod", RWX),
    (
        "wait",
        "volume_in_use",
        {"driver": in_pod(volumes=mounting("data"))},
        HELD,
        "writer",
        "ended",
    ),
    ("never", "volume_in_use", executors_with(DISK), [], "pd-1", "its own"),
    ("never", "volume_elsewhere", SHARING, bound(at={ZONE: "c"}), "claim data has", f"{ZONE}=c"),
    ("never", "volume_elsewhere", SHARING, IN_ZONE_C, f"{ZONE}=c", "than data"),
    (
        "never",
        "no_volume_available",
        on_demand(),
        [storage_class(zones="c")],
        f"{ZONE}=c",
        "another",
    ),
    (
        "never",
        "no_volume_available",
        on_demand(),
        [storage_class(driver=STATIC)],
        "50Gi",
        "Add Pers",
    ),
    (
        "never",
        "no_volume_available",
        on_demand(),
        [storage_class(), *capacity("1Gi", {})],
        SCRATCH,
        "smaller",
    ),
    (
        "never",
        "volume_attach_limit",
        on_demand(),
        [storage_class(), attach_limit("a", 1), attach_limit("b", 1)],
        "ebs",
        "fewer",
    ),
]


@pytest.mark.parametrize(("verdict", "code", "job", "objects", "message", "remedy"), REASONS)
def test_each_cause_has_a_code_a_message_and_a_remedy(verdict, code, job, objects, message, remedy):
    report = check(job, [*NODES, listed(), *objects])
    (reason,) = report.reasons
    assert (report.verdict, reason.code) == (verdict, code)
    assert message in reason.message
    assert remedy in reason.remedy


@pytest.mark.parametrize("nodes", [NODES, [], [node("a", labels={"karpenter.sh/nodepool": "x"})]])
@pytest.mark.parametrize(
    ("job", "code", "remedy"),
    [
        (on_demand(storageClass=None), "claim_never_created", f"{STEM}.options.storageClass"),
        (on_demand(sizeLimit=None), "claim_never_created", f"{STEM}.options.sizeLimit"),
        (on_demand(sizeLimit="0Gi"), "claim_never_created", "such as 100Gi"),
        (on_demand(claimName="scratch"), "claim_name_collides", "claimName` to OnDemand"),
        (
            executors_with([{"name": "data", "persistentVolumeClaim": {"claimName": "OnDemand"}}]),
            "claim_never_created",
            "not in a pod template",
        ),
    ],
)
def test_a_claim_that_spark_cannot_create_is_refused_on_any_cluster(job, code, remedy, nodes):
    report = check(job, nodes)
    assert (report.verdict, [it.code for it in report.reasons]) == ("never", [code])
    assert remedy in report.reasons[0].remedy


@pytest.mark.parametrize("name", ["OnDemand", "scratch-SPARK_EXECUTOR_ID"])
@pytest.mark.parametrize("dry_run", [False, True])
def test_each_executor_gets_a_claim_of_its_own(name, dry_run):
    job, objects = on_demand(claimName=name), [listed(), storage_class(), attach_limit("b", 0)]
    plan = make_plan(*read(job))
    admitted = {role: predict_pod(plan, role) for role in ROLES} if dry_run else None
    report = check(job, [*NODES, *objects], admitted=admitted)
    assert (report.verdict, report.executor_nodes, report.reasons) == ("fits", {"a": 3}, ())


def test_numbered_claims_may_have_been_made_beforehand():
    job = on_demand(claimName="data-SPARK_EXECUTOR_ID", storageClass=None, sizeLimit=None)
    report = check(job, [*NODES, *bound("data-1")])
    assert report.verdict == "fits"
    assert "a claim for each executor" in report.unmodelled[0]


def test_with_a_fixed_name_the_first_executor_still_runs():
    job = on_demand(claimName="scratch") | {"executor": {"instances": 3, "minInstances": 1}}
    report = check(job, [*NODES, storage_class()])
    assert (report.verdict, report.reasons[0].code) == ("partial", "claim_name_collides")


LEGACY = {"spark.kubernetes.legacy.useReadWriteOnceAccessMode": "true"}


@pytest.mark.parametrize(
    ("version", "more", "verdict"),
    [("3.5.3", {}, "fits"), ("4.0.0", {}, "never"), ("4.0.0", LEGACY, "fits")],
)
def test_sparks_access_mode_decides_whether_executors_can_share_the_drivers_claim(
    version, more, verdict
):
    job = SHARING | {"sparkVersion": version, "sparkConf": conf("driver", claimName="data") | more}
    assert check(job, [*NODES, listed(), storage_class()]).verdict == verdict


@pytest.mark.parametrize(
    ("job", "objects", "warns"),
    [
        (SHARING, bound(), True),
        (SHARING, bound(at={HOSTNAME: "a"}), False),
        (
            executors_with(mounting("data"), affinity=near({"spark-role": "executor"})),
            bound(),
            False,
        ),
        ({"driver": in_pod(volumes=mounting("data"))}, bound(), False),
    ],
    ids=["free to spread", "a volume on one node", "with an affinity", "one pod"],
)
def test_pods_that_must_share_a_node_get_a_warning_unless_they_will(job, objects, warns):
    report = check(job, [*NODES, *objects])
    assert report.verdict == "fits"
    assert [it.code for it in report.reasons] == ["volume_may_span_nodes"] * warns


def test_a_driver_whose_claim_is_held_on_a_full_node_is_not_told_what_it_already_does():
    holder = pod("writer", 8, nodeName="a", volumes=mounting("data"))
    job = {"driver": in_pod(volumes=mounting("data"))}
    report = check(job, [*NODES, *bound(at={ZONE: "a"}), holder])
    (remedy,) = {it.remedy for it in report.reasons}
    assert (report.verdict, "Let the pod join writer on a, use a" in remedy) == ("wait", True)
    assert ("only in the driver" in remedy, ZONE in remedy) == (False, False)


def test_a_sparkapplications_scratch_volume_is_an_on_demand_claim_as_under_the_operator():
    job = manifest(
        volumes=[{"name": SCRATCH, "persistentVolumeClaim": {"claimName": "OnDemand"}}],
        executor={"instances": 3, "volumeMounts": [{"name": SCRATCH, "mountPath": "/scratch"}]},
        sparkConf={f"{STEM}.options.storageClass": "fast", f"{STEM}.options.sizeLimit": "50Gi"},
    )
    plan = make_plan(*read(job))
    assert conf().items() <= plan.conf.items()
    assert [it["name"] for it in predict_pod(plan, "executor")["spec"]["volumes"]].count(
        SCRATCH
    ) == 1
    assert check(job, [*NODES, listed(), storage_class(zones="b")]).executor_nodes == {"b": 3}
