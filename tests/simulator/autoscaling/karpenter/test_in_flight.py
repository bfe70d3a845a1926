import pytest

from simulator import Cluster, Verdict
from simulator.admission.job_pods import JobPods
from simulator.admission.reservations import Reservations
from simulator.model.labels import JOB_LABEL
from simulator.model.pod import Pod
from tests.simulator.autoscaling.karpenter.clusters import M5, node_claim, node_pool, placed
from tests.simulator.objects import pod, taint
from tests.simulator.workloads import blueprint, live

FULL_POOL = node_pool(*M5, limits={"cpu": 8})


def claim_for(cpu, **spec):
    return node_claim() | {"spec": {"resources": {"requests": {"cpu": cpu}}, **spec}}


@pytest.mark.parametrize(
    ("made_for", "pending", "verdict"),
    [
        (7, [7], Verdict.WAIT),
        (6, [3, 3], Verdict.WAIT),
        (3, [3, 3], Verdict.SCALE_UP),
        (3, [7], Verdict.SCALE_UP),
        (7, [], Verdict.SCALE_UP),
    ],
)
def test_a_claim_has_only_the_room_that_its_own_pending_pods_leave(made_for, pending, verdict):
    others = [pod(f"other-{number}", cpu) for number, cpu in enumerate(pending)]
    assert placed([FULL_POOL, claim_for(made_for), *others]).verdict is verdict


def test_the_limit_is_named_where_another_jobs_pods_fill_the_claim():
    other = pod("other", 8, labels={JOB_LABEL: "other"})
    assert placed([FULL_POOL, claim_for(8), other]).obstacles[0].limits


def test_a_pending_pod_that_does_not_tolerate_a_claim_takes_none_of_it():
    tolerant = pod(tolerations=[{"key": "spark"}])
    objects = [FULL_POOL, claim_for(7, taints=[taint("spark")]), pod("other", 7)]
    assert placed(objects, tolerant, driver=tolerant).verdict is Verdict.SCALE_UP


@pytest.mark.parametrize(("others", "booked"), [([], 3), ([pod("other", 4)], 2)])
def test_a_jobs_pending_pods_are_booked_on_the_claim_that_was_made_for_them(others, booked):
    job = live("job", blueprint(3, 2))
    template = job.gang.executor
    own = [template | {"metadata": template["metadata"] | {"name": f"e{n}"}} for n in range(3)]
    cluster = Cluster.from_objects([FULL_POOL, claim_for(8), *own, *others])
    job_pods = JobPods(job, has_driver=True, pending=tuple(map(Pod.parse, own)))

    after = Reservations.of(cluster, [job_pods], ()).cluster
    (node,) = after.nodes
    assert len(after.state.pods_on(node.name)) == booked + len(others)
    assert len(after.state.pods) == 3 + len(others)
