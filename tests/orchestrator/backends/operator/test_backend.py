"""The `operator` backend on a real API server, with a stand-in for the operator itself."""

import asyncio
import re

import pytest
import pytest_asyncio

from orchestrator import InvalidInput, Unavailable
from orchestrator.backends.operator import backend
from orchestrator.backends.operator.application import render
from orchestrator.clock import SYSTEM_CLOCK
from orchestrator.kube import Kube
from orchestrator.plan import Attempt
from orchestrator.store import Store
from tests.support import crds
from tests.support.artifacts import write_files
from tests.support.clocks import SkippingClock
from tests.support.control_plane import control_plane
from tests.support.servers import config_of, event_where, eventually, reaches, reason_with, server
from tests.support.shared import needs_upstream
from tests.support.specs import MAIN, begin_attempt, job_of, plan_of, pod_spec, record_of
from tests.support.stand_ins import StandInOperator, ended, objects_of, running, set_status

pytestmark = pytest.mark.asyncio(loop_scope="session")

JOB = {"main": MAIN, "image": "spark:4.0.0", "retryDelay": 0}
TOLERATING = pod_spec(tolerations=[{"key": "batch", "operator": "Exists"}])


def berth(plane, folder, namespace="default", clock=SYSTEM_CLOCK, **config):
    config = {"backend": "operator", "namespace": namespace, "placement": "off", **config}
    return server(folder, config, kubeconfig=str(plane.kubeconfig), clock=clock)


@pytest.fixture
def clock():
    return SkippingClock()


@pytest_asyncio.fixture(loop_scope="session")
async def client(plane, namespace, tmp_path, clock):
    async with berth(plane, tmp_path, namespace, clock) as client:
        yield client


@pytest.fixture
def operator(plane, namespace):
    return StandInOperator(plane, namespace)


async def submit(client, **fields):
    return (await client.submit(JOB | fields)).id


async def is_gone(plane, namespace, job_id):
    paths = [StandInOperator(plane, namespace).path]
    paths += [f"/api/v1/namespaces/{namespace}/{kind}" for kind in ("pods", "secrets")]
    return not any([await objects_of(plane, path, job_id) for path in paths])


async def test_a_job_follows_its_pods_and_its_objects_go_once_it_ends(
    plane, namespace, client, operator
):
    job_id = await submit(client, **TOLERATING)
    application = await operator.application(job_id)
    assert "tolerations" not in application["spec"]["driver"]
    driver = await operator.make_pod(application)
    await set_status(plane, driver, running())
    await set_status(plane, await operator.make_pod(application, "executor"), running("executor"))
    event = await event_where(client, job_id, lambda e: e.executors and e.executors.running)
    assert (event.state, event.executors.wanted) == ("running", 2)
    await set_status(plane, driver, ended(0))
    assert (await client.wait(job_id)).state == "succeeded"
    await eventually(lambda: is_gone(plane, namespace, job_id))


@pytest.mark.parametrize(
    ("state", "error", "outcome", "code"),
    [
        ("COMPLETED", "", "succeeded", None),
        (
            "FAILED",
            "driver container failed with ExitCode: 1, Reason: Error",
            "failed",
            "driver_failed",
        ),
        (
            "SUBMISSION_FAILED",
            'Exception in thread "main" java.io.IOException: a',
            "failed",
            "submission_failed",
        ),
    ],
)
async def test_with_no_pod_to_see_the_operators_word_counts(
    client, operator, state, error, outcome, code
):
    job_id = await submit(client)
    application = await operator.application(job_id)
    await operator.set_state(application, "RUNNING")
    await reaches(client, job_id, "running")
    await operator.set_state(application, state, error)
    job = await client.wait(job_id)
    assert (job.state, job.reason and job.reason.code) == (outcome, code)


async def test_a_retry_has_a_new_name_and_waits_for_the_last_driver_to_go(
    plane, namespace, client, operator
):
    job_id = await submit(client, retries=1)
    driver = await operator.make_pod(await operator.application(job_id))
    path = f"/api/v1/namespaces/{namespace}/pods/{driver['metadata']['name']}"
    await plane.request("PATCH", path, {"metadata": {"finalizers": ["example.com/slow"]}})
    await set_status(plane, driver, ended(137, "OOMKilled"))

    async def is_being_deleted():
        return "deletionTimestamp" in (await plane.request("GET", path))["metadata"]

    await eventually(is_being_deleted)
    assert [each.reason.code for each in (await client.get(job_id)).attempts] == ["out_of_memory"]
    await plane.request("PATCH", path, {"metadata": {"finalizers": None}})
    assert await operator.application(job_id, attempt=2)


async def test_cancel_removes_the_application_its_secret_and_pods_with_no_owner(
    plane, namespace, client, operator, tmp_path
):
    code = write_files(tmp_path / "code", {"job.py": ""})
    job_id = (await client.submit(JOB | {"main": "job.py"}, base=code)).id
    application = await operator.application(job_id)
    (secret,) = await eventually(
        lambda: objects_of(plane, f"/api/v1/namespaces/{namespace}/secrets", job_id)
    )
    assert secret["metadata"]["ownerReferences"][0]["uid"] == application["metadata"]["uid"]
    await set_status(plane, await operator.make_pod(application), running())
    await reaches(client, job_id, "running")
    assert (await client.cancel(job_id)).state == "cancelled"
    assert await is_gone(plane, namespace, job_id)

    await operator.make_pod(application)  # From a spark-submit that was already under way.
    await eventually(lambda: is_gone(plane, namespace, job_id))


@pytest.mark.parametrize("role", ["driver", "executor"])
async def test_a_lost_toleration_fails_the_job_and_is_named(plane, client, operator, role):
    job_id = await submit(client, retries=3, **TOLERATING)
    application = await operator.application(job_id)
    await operator.make_pod(application, role, without=["tolerations"])
    job = await client.wait(job_id)
    assert (job.reason.code, len(job.attempts)) == ("settings_lost", 1)
    assert (
        f'The {role} pod was created without the toleration {{"key":"batch"' in job.reason.message
    )


async def test_silence_is_named_and_start_timeout_ends_it(plane, namespace, tmp_path, monkeypatch):
    monkeypatch.setattr(backend, "_SILENCE_SECONDS", 0.1)
    async with berth(plane, tmp_path, namespace, startTimeout="3s") as client:
        job_id = await submit(client)
        assert namespace in (await reason_with(client, job_id, "no_operator")).remedy
        assert "startTimeout" in (await client.wait(job_id)).reason.message


@pytest.mark.parametrize("was_running", [False, True])
async def test_an_application_that_kueue_suspends_waits_and_then_runs(
    plane, client, operator, clock, was_running
):
    job_id = await submit(client)
    application = await operator.application(job_id)
    path = f"{operator.path}/{application['metadata']['name']}"
    if was_running:
        await set_status(plane, driver := await operator.make_pod(application), running())
        await reaches(client, job_id, "running")
        await plane.delete(driver)  # The watch of pods may be the first to show it.
    queued = {"labels": {"kueue.x-k8s.io/queue-name": "team"}}
    await plane.request("PATCH", path, {"metadata": queued, "spec": {"suspend": True}})
    held = await event_where(client, job_id, lambda e: e.reason and e.reason.code == "suspended")
    assert "Kueue admits it to the queue team" in held.reason.message
    clock.skip(days=1)
    await operator.set_state(application, "SUBMITTED")
    await plane.request("PATCH", path, {"spec": {"suspend": False}})
    await event_where(client, job_id, lambda e: e.id > held.id and not e.reason)
    await set_status(plane, await operator.make_pod(application), ended(0))
    job = await client.wait(job_id)
    assert (job.state, len(job.attempts)) == ("succeeded", 1)


async def test_a_job_that_cannot_be_created_fails_alone(client, operator):
    lost, good = await submit(client, namespace="nowhere"), await submit(client)
    assert (await client.wait(lost)).reason.code == "missing_namespace"
    assert await operator.application(good)
    with pytest.raises(InvalidInput, match="needs an image"):
        await client.submit({"main": MAIN})


async def test_a_restart_adopts_what_exists_and_never_makes_it_again(
    plane, namespace, operator, tmp_path
):
    async with berth(plane, tmp_path, namespace) as client:
        ids = await asyncio.gather(submit(client), submit(client))
        kept, deleted = [await operator.application(job_id) for job_id in ids]
        for job_id, application in zip(ids, (kept, deleted), strict=True):
            await operator.set_state(application, "RUNNING")
            await reaches(client, job_id, "running")
    await plane.request("DELETE", f"{operator.path}/{deleted['metadata']['name']}")
    await operator.set_state(kept, "COMPLETED")
    async with berth(plane, tmp_path, namespace) as client:
        jobs = await asyncio.gather(*map(client.wait, ids))
    assert (jobs[0].state, jobs[1].reason.code) == ("succeeded", "application_deleted")


@pytest.mark.parametrize("was_created", [False, True])
async def test_a_crash_on_either_side_of_the_create_gives_one_application(
    plane, namespace, operator, tmp_path, was_created
):
    plan = plan_of({"namespace": namespace}, Attempt("j1"))
    async with Store.open(f"sqlite:///{tmp_path}/berth.db") as store:
        await store.enqueue_job(
            record_of("j1"), job_of().model_dump_json(by_alias=True, exclude_defaults=True)
        )
        await store.update_job(
            "j1", lambda job: begin_attempt(job, plan, config_of(backend="operator"))
        )
    before = was_created and await plane.request("POST", operator.path, render(plan))
    async with berth(plane, tmp_path, namespace) as client:
        application = await operator.application("j1")
        await operator.set_state(application, "RUNNING")
        await reaches(client, "j1", "running")
    (after,) = await objects_of(plane, operator.path, "j1")
    assert after["metadata"]["uid"] == (before or application)["metadata"]["uid"]


async def test_a_job_that_ended_well_while_no_server_ran_has_not_timed_out(
    plane, namespace, operator, tmp_path
):
    async with berth(plane, tmp_path, namespace) as client:
        job_id = await submit(client, timeout="1h")
        await operator.set_state(application := await operator.application(job_id), "RUNNING")
        await reaches(client, job_id, "running")
    await operator.set_state(application, "COMPLETED")
    async with berth(plane, tmp_path, namespace, SkippingClock(days=1)) as client:
        assert (await client.wait(job_id)).state == "succeeded"


async def test_a_create_whose_answer_is_lost_gives_one_application(
    plane, client, operator, monkeypatch
):
    create, created = Kube.create, []

    async def forgetful(*arguments):
        created.append(await create(*arguments))
        raise Unavailable("The answer was lost.", remedy="Try again.")

    monkeypatch.setattr(Kube, "create", forgetful)
    job_id = await submit(client)
    await reason_with(client, job_id, "unavailable")
    await operator.set_state(await operator.application(job_id), "COMPLETED")
    assert ((await client.wait(job_id)).state, len(created)) == ("succeeded", 1)


async def test_cancel_leaves_a_pod_its_grace_period_and_then_forces_it(
    plane, namespace, client, operator, clock
):
    job_id = await submit(client, **pod_spec(nodeName="dead", terminationGracePeriodSeconds=3600))
    await operator.make_pod(await operator.application(job_id))
    cancelling = asyncio.create_task(client.cancel(job_id))

    async def grace_given():
        (pod,) = await objects_of(plane, f"/api/v1/namespaces/{namespace}/pods", job_id)
        return pod["metadata"].get("deletionGracePeriodSeconds")

    assert (await eventually(grace_given), cancelling.done()) == (3600, False)
    clock.skip(hours=2)
    assert (await cancelling).state == "cancelled"


async def test_many_jobs_share_a_few_watches_and_poll_for_nothing(plane, client, operator):
    async def reads():
        async with plane.session.get("/metrics") as response:
            text = await response.text()
        own = r'resource="(?:sparkapplications|pods)",scope="(?:namespace|resource)",subresource=""'
        read = rf'{own},verb="(?:GET|LIST|WATCH)"'
        counts = re.findall(rf"_(?:request_total|longrunning_requests){{.*{read}.*}} (\d+)", text)
        return sum(map(int, counts))

    before = await reads()
    ids = await asyncio.gather(*(submit(client) for _ in range(40)))
    for job_id in ids:
        await reaches(client, job_id, "starting")
        name = (await client.get(job_id)).attempts[0].name
        await eventually(lambda name=name: operator.tries_to_set(name, "RUNNING"))
        await reaches(client, job_id, "running")
    assert 0 < await reads() - before < 20


@needs_upstream
async def test_no_crd_then_the_old_one_with_and_without_its_webhook(tmp_path):
    async with control_plane() as plane, berth(plane, tmp_path) as client:
        assert "direct" in (await client.wait(await submit(client))).reason.remedy
        await crds.install(plane, crds.old())
        operator = StandInOperator(plane, "default")

        code = write_files(tmp_path / "code", {"job.py": ""})
        fields = {"main": "job.py", "env": {"A": "1"}, "dynamicAllocation": {"enabled": True}}
        job_id = (await client.submit(JOB | TOLERATING | fields, base=code)).id
        application = await operator.application(job_id)
        spec = application["spec"]
        assert spec["executor"]["tolerations"] == TOLERATING["podTemplate"]["spec"]["tolerations"]
        assert spec["mainApplicationFile"] == "local:///opt/spark/work-dir/code/job.py"
        assert spec["sparkConf"]["spark.archives"].endswith("#code")
        await operator.make_pod(application)
        reason = (await client.wait(job_id)).reason
        assert "toleration" in reason.message
        assert "webhook" in reason.remedy
        assert "backend: direct" in reason.remedy

        reason = (await client.wait(await submit(client, **pod_spec(runtimeClassName="a")))).reason
        assert (reason.code, "runtimeClassName" in reason.message) == ("crd_too_old", True)
