"""Dynamic allocation on a real API server and kube-scheduler. Tests play Spark and the kubelet."""

import contextlib
import json

import pytest
import pytest_asyncio

from orchestrator.diagnosis.pod_view import QUEUE_LIMIT_GATE
from orchestrator.plan.pods import TEMPLATE_FILE
from orchestrator.spec.fields import ROLES
from orchestrator.store import Store
from tests.support import crds
from tests.support.accounts import RBAC, account_that_may
from tests.support.clocks import SkippingClock
from tests.support.control_plane import control_plane, object_path
from tests.support.servers import config_of, eventually, reaches, reason_with, server_and_client
from tests.support.shared import needs_upstream
from tests.support.specs import MAIN, node
from tests.support.stand_ins import StandInOperator, ended, objects_of, running, set_status

pytestmark = [pytest.mark.asyncio(loop_scope="session"), pytest.mark.long]
JOB = {"main": MAIN, "image": "spark"}
WITHOUT_PATCH = ["list", "watch", "get", "create", "delete"]
RESOURCES = ("pods", "services", "configmaps", "secrets", "events")


def dynamic(**counts):
    return JOB | {"dynamicAllocation": {"enabled": True, "maxExecutors": 500, **counts}}


def fixed(cores):
    return JOB | {"executor": {"instances": cores - 1}}


def limit(cores):
    return {"default": {"limits": {"cpu": cores}}}


@pytest_asyncio.fixture(scope="module", loop_scope="session")
async def plane():
    async with control_plane() as plane:
        await crds.install(plane, crds.current())
        await plane.start_scheduler()
        yield plane


class Site:
    """A namespace with a node of ten cores to itself, and a server that runs jobs there."""

    def __init__(self, plane, namespace, folder):
        self.plane, self.namespace, self._folder = plane, namespace, folder
        self.core, self.clock = f"/api/v1/namespaces/{namespace}", SkippingClock()
        self._stack, self.server, self.client = contextlib.AsyncExitStack(), None, None

    def config(self, **config):
        defaults = {"podTemplate": {"spec": {"nodeSelector": {"test": self.namespace}}}}
        return {"backend": "direct", "namespace": self.namespace, "defaults": defaults, **config}

    async def serve(self, kubeconfig=None, **config):
        options = {"kubeconfig": str(kubeconfig or self.plane.kubeconfig), "clock": self.clock}
        self.server, self.client = await self._stack.enter_async_context(
            server_and_client(self._folder, self.config(**config), **options)
        )

    async def aclose(self):
        await self._stack.aclose()

    async def submit(self, job):
        return (await self.client.submit(job)).id

    async def start(self, job):
        """Submit a job, start its driver once it has a node, and return that driver."""
        job_id = await self.submit(job)
        (maps,) = await eventually(lambda: self.objects("configmaps", job_id))

        async def bound():
            return [it for it in await self.objects("pods", job_id) if it["spec"].get("nodeName")]

        (pod,) = await eventually(bound)
        await set_status(self.plane, pod, running())
        await reaches(self.client, job_id, "running")
        return Driver(self, job_id, json.loads(maps["data"][TEMPLATE_FILE]))

    async def objects(self, resource, job_id):
        return await objects_of(self.plane, f"{self.core}/{resource}", job_id)

    async def reason_has(self, job_id, text):
        """Wait until the job's reason has this text, or with None until it has no reason."""

        async def has():
            reason = (await self.client.get(job_id)).reason
            return reason is None if text is None else reason and text in reason.message and reason

        return await eventually(has)

    async def counts_for(self, job_id, cores):
        async with Store.open(f"sqlite:///{self._folder}/berth.db", as_server=False) as store:

            async def is_stored():
                return (await store.get_job(job_id)).attempt.requests["cpu"] == cores

            await eventually(is_stored)


class Driver:
    """Creates and deletes executors from the template that Berth gave it, as Spark does."""

    def __init__(self, site, job_id, template):
        self._site, self.id, self.template, self.pods = site, job_id, template, []

    async def ask_for(self, count, **spec):
        for _ in range(count):
            metadata, own = self.template["metadata"], self.template["spec"]
            spark = own["containers"][0] | {"image": "spark", "resources": {"requests": {"cpu": 1}}}
            metadata = {
                "name": f"{self.id}-exec-{len(self.pods) + 1}",
                "namespace": self._site.namespace,
                "labels": metadata["labels"] | {"spark-role": "executor"},
            }
            pod = self.template | {
                "metadata": metadata,
                "spec": own | {"containers": [spark]} | spec,
            }
            self.pods.append(await self._site.plane.create(pod))

    async def give_back(self, *numbers):
        for number in numbers:
            await self._site.plane.delete(self.pods[number - 1])

    async def admitted(self):
        pods = await self._site.objects("pods", self.id)
        executors = (it for it in pods if it["metadata"]["labels"]["spark-role"] == "executor")
        return [it for it in executors if not it["spec"].get("schedulingGates")]

    async def has_on_nodes(self, count):
        async def has():
            pods = await self.admitted()
            return len(pods) == count and all(it["spec"].get("nodeName") for it in pods)

        await eventually(has)


@pytest_asyncio.fixture(loop_scope="session")
async def site(plane, namespace, tmp_path):
    await plane.create(node(namespace, cpu=10, labels={"test": namespace}))
    async with contextlib.aclosing(Site(plane, namespace, tmp_path)) as site:
        yield site


@pytest.mark.parametrize("placement", ["enforce", "off"])
async def test_two_jobs_share_a_limit_across_a_restart(site, placement):
    config = {"queues": limit(6), "placement": placement, "maxRunning": 2}  # So no slot is free.
    await site.serve(**config)
    first, second = await site.start(dynamic()), await site.start(dynamic())
    await first.ask_for(5)
    await first.has_on_nodes(3)
    await second.ask_for(4)
    await second.has_on_nodes(1)
    for job in (first, second):
        reason = await site.reason_has(job.id, "1 cpu, and the queue uses 6 of its limit of 6")
        assert reason.code == "queue_limit"
    await site.counts_for(first.id, 4)

    await site.aclose()
    site.clock.skip(days=1)  # Far past `startTimeout`.
    await site.serve(**config)
    await first.give_back(5, 4, 3)
    await second.has_on_nodes(2)
    await site.reason_has(first.id, None)
    await site.reason_has(second.id, "uses 6 of its limit")
    await site.counts_for(first.id, 3)
    assert [len(await job.admitted()) for job in (first, second)] == [2, 2]

    await first.give_back(2, 1)
    await second.has_on_nodes(3)  # One executor stays counted for the first job.
    await first.ask_for(1)
    await first.has_on_nodes(1)
    jobs = [await site.client.get(job.id) for job in (first, second)]
    assert {(job.state, len(job.attempts)) for job in jobs} == {("running", 1)}


async def test_freed_room_goes_to_a_waiting_job_before_gated_executors(site):
    await site.serve(queues=limit(6))
    other, job = await site.start(fixed(2)), await site.start(dynamic(initialExecutors=2))
    await job.ask_for(5)
    await job.has_on_nodes(3)
    waiting = await site.submit(fixed(2))
    await site.reason_has(waiting, "2 cpu, and the queue uses 6 of its limit of 6")
    await set_status(site.plane, (await site.objects("pods", other.id))[0], ended(0))
    await reaches(site.client, waiting, "starting")
    assert len(await job.admitted()) == 3


async def test_an_executor_that_is_given_back_goes_to_a_waiting_job_before_the_jobs_own(site):
    await site.serve(queues=limit(6))
    job = await site.start(dynamic())
    await job.ask_for(6)
    await job.has_on_nodes(5)
    waiting = await site.submit(JOB | {role: {"coreRequest": "250m"} for role in ROLES})
    await site.reason_has(waiting, "750m cpu")
    await job.give_back(1)
    await reaches(site.client, waiting, "starting")
    await site.reason_has(job.id, "uses 5750m of its limit")
    assert len(await job.admitted()) == 4


async def test_room_is_kept_for_a_job_that_has_waited_until_it_is_cancelled(site):
    await site.serve(queues=limit(6))
    job, waiting = await site.start(dynamic()), await site.submit(fixed(5))
    await reason_with(site.client, waiting, "queue_limit")
    site.clock.skip(minutes=3)
    await job.ask_for(3)
    await site.reason_has(job.id, "kept for a job that has waited")
    await job.has_on_nodes(1)
    await site.client.cancel(waiting)
    await job.has_on_nodes(3)


async def test_gates_are_lifted_when_the_limit_is_raised_or_removed(site):
    await site.serve(queues=limit(5))
    await site.start(fixed(2))
    job = await site.start(dynamic())
    await job.ask_for(4)
    await job.has_on_nodes(2)
    for queues, executors in ((limit(6), 3), ({}, 4)):
        await site.server.replace_config(config_of(**site.config(queues=queues)))
        await job.has_on_nodes(executors)
    await site.reason_has(job.id, None)


@pytest.mark.parametrize("placement", ["enforce", "off"])
async def test_executors_with_no_gate_count_and_min_executors_stay_counted(site, placement):
    await site.serve(queues=limit(6), placement=placement)
    job = await site.start(dynamic(minExecutors=2))
    await job.ask_for(5, schedulingGates=[])
    await site.counts_for(job.id, 6)
    large, small = [await site.submit(fixed(cores)) for cores in (3, 2)]
    await site.reason_has(large, "uses 6 of its limit")
    await job.give_back(3, 4)
    await reaches(site.client, small, "starting")
    await site.client.cancel(large)
    await job.give_back(1, 2, 5)
    await site.counts_for(job.id, 3)


async def test_executors_that_were_given_back_are_not_reserved_in_a_queue_with_no_limits(site):
    await site.serve()
    job = await site.start(dynamic(initialExecutors=8))
    assert "schedulingGates" not in job.template["spec"]
    waiting = await site.submit(fixed(8))
    await reason_with(site.client, waiting, "reserved")
    await job.ask_for(8)
    await job.has_on_nodes(8)
    await job.give_back(*range(2, 9))
    await reaches(site.client, waiting, "starting")


async def test_initial_executors_stop_counting_once_the_driver_has_stopped_short_of_them(site):
    await site.serve(queues=limit(6))
    job = await site.start(dynamic(initialExecutors=5))
    await job.ask_for(2)
    await job.has_on_nodes(2)
    waiting = await site.submit(fixed(3))
    await site.reason_has(waiting, "uses 6 of its limit")
    site.clock.skip(minutes=1)
    await reaches(site.client, waiting, "starting")


async def test_the_gate_of_another_controller_stays(site):
    await site.serve(queues=limit(6))
    job = await site.start(dynamic())
    await job.ask_for(1, schedulingGates=[{"name": QUEUE_LIMIT_GATE}, {"name": "example.com/a"}])
    assert "example.com/a" in (await reason_with(site.client, job.id, "scheduling_gated")).message
    pod = await site.plane.request("GET", object_path(job.pods[0]))
    assert pod["spec"]["schedulingGates"] == [{"name": "example.com/a"}]


async def test_without_the_right_to_patch_pods_there_is_no_gate_and_the_job_says_so(site):
    kubeconfig = await account_that_may(site.plane, site.namespace, WITHOUT_PATCH, *RESOURCES)
    await site.serve(kubeconfig, queues=limit(6), placement="off")
    job = await site.start(dynamic())
    assert "schedulingGates" not in job.template["spec"]
    assert "may not patch pods" in (await site.client.get(job.id)).warnings[-1]


async def test_a_job_says_so_while_its_gates_cannot_be_lifted_and_then_goes_on(site):
    await site.serve(queues=limit(6), placement="off")
    job = await site.start(dynamic())
    await site.aclose()
    kubeconfig = await account_that_may(site.plane, site.namespace, WITHOUT_PATCH, *RESOURCES)
    await site.serve(kubeconfig, queues=limit(6), placement="off")
    await job.ask_for(2)
    assert "patch pods" in (await reason_with(site.client, job.id, "scheduling_gated")).remedy
    rules = [{"apiGroups": [""], "resources": RESOURCES, "verbs": ["*"]}]
    await site.plane.request("PATCH", f"{RBAC}/clusterroles/{site.namespace}", {"rules": rules})
    await job.has_on_nodes(2)
    await site.reason_has(job.id, None)


async def test_the_operator_gets_the_gate_in_the_executors_template(site):
    await site.serve(backend="operator", queues=limit(6))
    operator = StandInOperator(site.plane, site.namespace)
    application = await operator.application(job_id := await site.submit(dynamic()))
    spec = application["spec"]
    assert spec["executor"]["template"]["spec"]["schedulingGates"] == [{"name": QUEUE_LIMIT_GATE}]
    assert spec["dynamicAllocation"]["maxExecutors"] == 5
    await set_status(site.plane, await operator.make_pod(application), running())
    await operator.make_pod(application, "executor")
    await Driver(site, job_id, None).has_on_nodes(1)


@needs_upstream
async def test_with_the_old_crd_only_the_cap_holds(tmp_path):
    async with (
        control_plane() as plane,
        contextlib.aclosing(Site(plane, "default", tmp_path)) as site,
    ):
        await crds.install(plane, crds.old())
        await site.serve(backend="operator", queues=limit(6), placement="off")
        job_id = await site.submit(dynamic())
        application = await StandInOperator(plane, "default").application(job_id)
        assert application["spec"]["dynamicAllocation"]["maxExecutors"] == 5

        async def is_warned():
            return "no field for a scheduling gate" in str((await site.client.get(job_id)).warnings)

        await eventually(is_warned)
