"""Jobs with volumes: claims that exist, those still to be made, and what the scheduler misses."""

import pytest

from simulator import Cluster, Gang, NodePool, place
from simulator.admission import Ledger, decide, ledger, prepare
from simulator.gang.placement import may_launch
from simulator.model.labels import HOSTNAME
from simulator.replay import Phase
from tests.simulator import storage
from tests.simulator.objects import ZONE, node, pod
from tests.simulator.storage import (
    EBS,
    RWOP,
    RWX,
    STATIC,
    attach_limit,
    attachment,
    bound,
    capacity,
    claim,
    ephemeral,
    listed,
    mounting,
    storage_class,
    volume,
)
from tests.simulator.workloads import blueprint, live, run, submission, waiting

A, B = {ZONE: "a"}, {ZONE: "b"}
NODES = [node("a", 4, labels=A), node("b", 3, labels=B)]
DATA = mounting("data")
LOCAL = storage_class(driver=STATIC)
HOLDER = pod("holder", 2, nodeName="b", volumes=DATA)
UNSEEN_AUTOSCALER = node("other", 0, labels={"karpenter.sh/nodepool": "any"})


def placed(objects, volumes, executors=3, *, least=None, driver=(), nodes=NODES, pools=()):
    cluster = Cluster.from_objects([*nodes, *objects])
    pods = pod(cpu=0, volumes=list(driver)), pod(volumes=volumes)
    gang = Gang(*pods, executors, least or executors)
    placement = place(cluster, gang, pools)
    assert may_launch(cluster, gang, pools) == placement.verdict.launches
    return placement


def on(name, count=1):
    return [volume(f"{name}-{n}", at={HOSTNAME: name}) for n in range(count)]


FITS = {
    "a class's topology": ([storage_class(zones="b")], ephemeral(), {"b": 3}),
    "the default class": ([storage_class(zones="b", default=True)], ephemeral(None), {"b": 3}),
    "an Immediate class": ([storage_class(mode="Immediate")], ephemeral(), {"a": 2, "b": 1}),
    "capacity": ([storage_class(), *capacity("10Gi", B)], ephemeral(), {"b": 3}),
    "attach limits": ([storage_class(), attach_limit("a", 1)], ephemeral(), {"a": 1, "b": 2}),
    "an in-tree class's attach limits": (
        [storage_class(driver="kubernetes.io/aws-ebs"), attach_limit("a", 0)],
        ephemeral(),
        {"b": 3},
    ),
    "static volumes": ([LOCAL, *on("a"), *on("b", 2)], ephemeral(), {"a": 1, "b": 2}),
    "static volumes with no class object": (on("b", 3), ephemeral(), {"b": 3}),
    "a shared claim attaches once": (
        [*bound(mode=RWX, at=A), attach_limit("a", 1)],
        DATA,
        {"a": 3},
    ),
    "ReadWriteOnce": (bound(), DATA, {"a": 3}),
    "ReadWriteOnce, not bound yet": ([claim(), storage_class()], DATA, {"a": 3}),
    "a claim that will bind to a local volume": (
        [claim(mode=RWX), LOCAL, *(volume(it, mode=RWX, at={HOSTNAME: it}) for it in "ab")],
        DATA,
        {"a": 3},
    ),
    "a claim that will bind to a file share": (
        [claim(), LOCAL, volume("share", nfs={})],
        DATA,
        {"a": 2, "b": 1},
    ),
    "ReadWriteOnce on a file share": (bound(nfs={}), DATA, {"a": 2, "b": 1}),
    "ReadWriteOnce with nothing to attach": (
        [*bound(), storage.named("CSIDriver", EBS, spec={"attachRequired": False})],
        DATA,
        {"a": 2, "b": 1},
    ),
    "ReadWriteMany": (bound(mode=RWX), DATA, {"a": 2, "b": 1}),
}


@pytest.mark.parametrize(("objects", "volumes", "nodes"), FITS.values(), ids=FITS)
def test_executors_land_where_their_volumes_allow(objects, volumes, nodes):
    placement = placed([listed(), *objects], volumes)
    assert (placement.verdict, placement.executor_nodes, placement.unmodelled) == (
        "fits",
        nodes,
        (),
    )


IN_USE_BY_A_JOB = bound(
    "old", at={HOSTNAME: "a"}, owner="Pod", persistentVolumeReclaimPolicy="Delete"
)
HELD_BACK = {
    "a missing claim": ("never", [], DATA),
    "a claim that is being provisioned": ("wait", [claim(), storage_class(mode="Immediate")], DATA),
    "a claim of a misspelt class": ("never", [claim(of="fsat"), storage_class()], DATA),
    "a claim whose volume is yet to be seen": ("wait", bound()[:1], DATA),
    "a claim that is being deleted": ("never", [claim(deletionTimestamp="now")], DATA),
    "a claim that another pod has on a full node": ("wait", [*bound(), HOLDER], DATA),
    "ReadWriteOncePod for several": ("never", bound(mode=RWOP), DATA),
    "a missing class": ("never", [], ephemeral()),
    "no default class": ("never", [storage_class()], ephemeral(None)),
    "too few static volumes": ("never", [LOCAL, *on("a", 2)], ephemeral()),
    "too few volumes that any node reaches": (
        "never",
        [LOCAL, volume("x"), volume("y")],
        ephemeral(),
    ),
    "two claims each": ("never", [LOCAL, *on("a", 5)], ephemeral() + ephemeral(name="more")),
    "static volumes that a job will free": (
        "wait",
        [LOCAL, *on("a", 2), *IN_USE_BY_A_JOB],
        ephemeral(),
    ),
    "too little capacity": ("never", [storage_class(), *capacity("5Gi", A)], ephemeral()),
    "capacity that a job will free": (
        "wait",
        [storage_class(), *capacity("5Gi", A), *IN_USE_BY_A_JOB],
        ephemeral(),
    ),
    "a volume that is still attached": (
        "wait",
        [storage_class(zones="a"), attach_limit("a", 3), *bound("old"), attachment("old", "a")],
        ephemeral(),
    ),
}


@pytest.mark.parametrize(("verdict", "objects", "volumes"), HELD_BACK.values(), ids=HELD_BACK)
def test_a_job_waits_only_for_what_time_can_mend(verdict, objects, volumes):
    assert placed([listed(), *objects], volumes).verdict == verdict


def test_a_readwriteoncepod_claim_is_free_once_its_pod_has_ended():
    assert placed([*bound(mode=RWOP), HOLDER], [], driver=DATA).verdict == "wait"
    assert placed(bound(mode=RWOP), DATA, 1, driver=DATA).verdict == "never"


@pytest.mark.parametrize("driver", [[], DATA], ids=["executors", "with the driver"])
def test_pods_that_share_a_disk_start_where_all_of_them_fit(driver):
    """The scheduler prefers the empty node, which is too small for them all."""
    nodes = [
        node("small", 2),
        node("large", 16, "128Gi"),
        pod("tenant", 12, "96Gi", nodeName="large"),
    ]
    placement = placed(bound(), DATA, 4, driver=driver, nodes=nodes)
    assert (placement.executor_nodes, placement.tempting_node) == ({"large": 4}, None)


def test_evaluate_lets_a_readwriteonce_claim_pass_as_the_scheduler_does():
    cluster = Cluster.from_objects([*NODES, *bound(), HOLDER])
    assert cluster.evaluate(pod(volumes=DATA)).feasible == ["a", "b"]


UNSEEN = {
    "an older snapshot": ([], DATA, "add each PersistentVolumeClaim to the snapshot"),
    "no volumes": (bound()[:1], DATA, "add each PersistentVolume to the snapshot"),
    "no classes": (bound("other"), ephemeral(), "add each StorageClass"),
    "a static class alone": ([LOCAL], ephemeral(), "add each PersistentVolume"),
    "no capacity": ([storage_class(), capacity("1", A)[0]], ephemeral(), "CSIStorageCapacity"),
    "stale claims": (
        [listed(PersistentVolumeClaim="its watch fails"), *bound(mode=RWOP)],
        DATA,
        "its watch fails",
    ),
    "an unreadable claim": ([listed(), claim(size="lots")], DATA, "default/data can't be read"),
}


@pytest.mark.parametrize(("objects", "volumes", "note"), UNSEEN.values(), ids=UNSEEN)
def test_what_the_snapshot_lacks_is_named_and_refuses_nothing(objects, volumes, note):
    placement = placed(objects, volumes)
    assert placement.verdict == "fits"
    assert note in " ".join(placement.unmodelled)


@pytest.mark.parametrize(
    ("objects", "verdict"),
    [
        ([], "never"),
        (bound(mode=RWOP), "never"),
        (bound(at={HOSTNAME: "a"}), "never"),
        (bound(at=A), "unknown"),
    ],
    ids=["missing", "ReadWriteOncePod", "on one node", "in a zone"],
)
def test_an_unseen_autoscaler_makes_doubt_only_if_a_new_node_could_help(objects, verdict):
    assert placed([listed(), UNSEEN_AUTOSCALER, *objects], DATA, 9).verdict == verdict


NEW_NODES = {
    "a volume's zone": (bound(mode=RWX, at=B), DATA, {"b"}),
    "a driver's own zone label": (bound(mode=RWX, at={f"topology.{EBS}/zone": "b"}), DATA, {"b"}),
    "a label that only a real node has": (
        bound(mode=RWX, at={"example.com/rack": "7"}),
        DATA,
        {"a"},
    ),
    "a volume on a node that exists": (
        bound(mode=RWX, at={"topology.topolvm.io/node": "a"}),
        DATA,
        set(),
    ),
    "a class's topology": ([storage_class(zones="b")], ephemeral(), {"b"}),
    "capacity that is not reported yet": ([storage_class(), *capacity("1", A)], ephemeral(), {"a"}),
    "local volumes that are not published yet": ([LOCAL], ephemeral(), {"a"}),
}


@pytest.mark.parametrize(("objects", "volumes", "zones"), NEW_NODES.values(), ids=NEW_NODES)
def test_a_pool_grows_where_the_volumes_can_be(objects, volumes, zones):
    pool = NodePool.parse(
        {"name": "more", "maxNodes": 9, "allocatable": {"cpu": 8, "memory": "64Gi"}}
    )
    placement = placed([listed(), *objects], volumes, 12, pools=[pool])
    assert placement.verdict == ("scale-up" if zones else "never")
    assert {it.labels[ZONE] for it in placement.new_nodes} == zones


def causes(cluster, jobs, *queued):
    prepare(cluster)
    return [it.cause for it in decide(cluster.copy(), queued, jobs, queues={}, slots=9, now=0)]


def test_a_launched_job_has_its_static_volumes_booked():
    cluster, job = (
        Cluster.from_objects([*NODES, LOCAL, *on("a", 3)]),
        blueprint(2, volumes=ephemeral()),
    )
    assert causes(cluster, Ledger(), waiting(1, job), waiting(2, job)) == ["fits", "reserved"]


def test_jobs_that_differ_only_in_their_claims_get_their_own_answers():
    cluster = Cluster.from_objects([*NODES, *bound()])
    lacking, having = (
        waiting(n, blueprint(volumes=mounting(it))) for n, it in enumerate(["x", "data"])
    )
    assert causes(cluster, Ledger(), lacking, having) == ["never", "fits"]


def test_kept_bookings_see_a_volume_detach(monkeypatch):
    monkeypatch.setattr(ledger, "_FEW_BOOKINGS", 0)
    old = [*bound("old", owner="Pod"), attachment("old", "a")]
    cluster = Cluster.from_objects([*NODES, storage_class(zones="a"), attach_limit("a", 1), *old])
    jobs, job = Ledger([live("running")]), waiting(1, blueprint(volumes=ephemeral()))
    assert causes(cluster, jobs, job) == ["wait"]
    cluster.remove(old[-1])
    assert causes(cluster, jobs, job) == ["fits"]


def test_in_replay_jobs_take_turns_on_a_claim():
    cluster = Cluster.from_objects([*NODES, *bound(mode=RWOP)])
    first, second = run(cluster, [submission(blueprint(volumes=DATA))] * 2).ending(Phase.FINISHED)
    assert second.wait > first.wait + 100
