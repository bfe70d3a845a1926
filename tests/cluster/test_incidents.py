"""The five incidents of the design, with real Spark. One job a backend goes through them all."""

import contextlib
import json
import shutil
from dataclasses import dataclass

import pytest
import pytest_asyncio

from orchestrator import JobStatus
from orchestrator.bundles import pack_job
from orchestrator.plan import Attempt, make_plan, predict_pod
from orchestrator.spec import read_jobs
from simulator.quantity import parse_quantity
from tests.cluster.support import SLEEP, Lab, real_operator
from tests.support.artifacts import (
    BESIDE_CODE,
    RELATIVE_PATHS,
    SHIPPING,
    file_server,
    tar_of,
    wheel_of,
    write_files,
    zip_of,
)
from tests.support.s3 import BUCKET, s3_server
from tests.support.servers import event_where, eventually, log_matching, log_of, reaches

pytestmark = [pytest.mark.asyncio(loop_scope="session"), pytest.mark.timeout(600)]

TAINT = {"key": "tests.example.com/batch", "value": "only", "effect": "NoSchedule"}
POOL = {"key": "tests.example.com/pool", "operator": "In", "values": ["batch"]}
SPOT = {"key": "tests.example.com/spot", "operator": "In", "values": ["true"]}
# One node has to take both roles, so "not spot" is told by a label of its own.
NOT_SPOT = {"key": "tests.example.com/spot-only", "operator": "DoesNotExist"}
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PLATFORM = {
    "default-labels": {"platform": "data"},
    "default-annotations": {"example.com/owner": "platform"},
    "default-tolerations": [{**TAINT, "operator": "Equal"}],
    "default-node-selector": {"kubernetes.io/os": "linux"},
    "default-affinity": {
        "nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [{"matchExpressions": [POOL]}]}}
    },
    "default-env-vars": [{"RETRY_SECONDS": 5}],
    "default-pod-dns-config": {"options": [{"name": "ndots", "value": "2"}]},
    "default-pod-security-context": {"runAsUser": 185, "runAsNonRoot": True},
    "scheduler-name": "default-scheduler",
    "interruptible-node-selector-requirement": SPOT,
    "non-interruptible-node-selector-requirement": NOT_SPOT,
}
AWKWARD_ARGS = ["two words", "$(HOME)", "$$", "a=b", "--flag", ""]


@dataclass
class Ran:
    job: JobStatus
    report: dict
    pods: dict
    predicted: dict
    leftovers: list
    busiest: JobStatus
    log: str


@pytest_asyncio.fixture(scope="module", loop_scope="session", params=["direct", "operator"])
async def ran(request, site, kube, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    async with Lab.open(site, kube, folder) as lab:
        if request.param == "operator":
            await lab.stack.enter_async_context(real_operator(lab))
        await lab.mark_nodes(taint=TAINT, labels={POOL["key"]: "batch", SPOT["key"]: "true"})
        await lab.create("secrets", "db", stringData={"password": "hunter2"})
        job, config = await _job_and_config(lab)
        client = await lab.berth(backend=request.param, **config)

        for _ in range(2):  # Each of these once added "not spot" to the platform's own affinity.
            earlier = await lab.submit(client, SLEEP)
            await reaches(client, earlier, "starting")
            await client.cancel(earlier)

        job_id = (await client.submit(job, base=folder / "code")).id
        await event_where(client, job_id, lambda e: e.executors and e.executors.running)
        busiest = await client.get(job_id)
        report = json.loads((await log_matching(client, job_id, "REPORT (.*) END"))[1])
        status = await client.wait(job_id)

        async def nothing_is_left():
            return not await lab.leftovers(job_id)

        with contextlib.suppress(TimeoutError):
            await eventually(nothing_is_left)
        packed, _ = pack_job(read_jobs(json.dumps(job).encode()).jobs[0], folder / "code")
        plan = make_plan(lab.config, packed, Attempt(job_id))
        roles = ("driver", "executor")
        return Ran(
            status,
            report,
            {role: lab.pod(job_id, role) for role in roles},
            {role: predict_pod(plan, role) for role in roles},
            await lab.leftovers(job_id),
            busiest,
            await log_of(client, job_id),
        )


async def _job_and_config(lab):
    (lab.folder / "s3").mkdir()
    bucket, store = await lab.stack.enter_async_context(s3_server(lab.folder / "s3", lab.host_ip))
    await store.put_async("libs/from s3.zip", zip_of({"from_s3.py": "VALUE = 's3'"}))
    await store.put_async("libs/second.zip", zip_of({"second.py": "VALUE = 'also s3'"}))
    await store.put_async("model.tar.gz", tar_of({"weights.txt": "s3 archive"}))
    await store.put_async("extra.jar", zip_of({"extra.txt": "jar"}))
    served = {
        "from_http.zip": zip_of({"from_http.py": "VALUE = 'http'"}),
        "rates.txt": "http file",
        "simple/third/third-1.0-py3-none-any.whl": wheel_of("third", "VALUE = 'pip'"),
    }
    web = await lab.stack.enter_async_context(
        file_server(write_files(lab.folder / "web", served), lab.host_ip)
    )
    code = shutil.copytree(SHIPPING, lab.folder / "code")
    write_files(code, {"requirements.txt": "third==1.0\n", "local.txt": "shipped file"})
    write_files(code, BESIDE_CODE)
    wanted = {
        "modules": ["from_s3", "second", "from_http", "third"],
        "files": ["rates.txt", "local.txt", "model/weights.txt"],
        "env": ["RETRY_SECONDS", "PASSWORD"],
        "paths": [*RELATIVE_PATHS, "rates.txt", "local.txt", "model/weights.txt"],
        "late": True,
    }
    job = {
        "main": "src/reports/main.py",
        "code": ".",
        "pythonPath": ["src"],
        "args": [json.dumps(wanted), *AWKWARD_ARGS],
        "interruptible": True,
        "env": {"PASSWORD": {"secret": "db", "key": "password"}},
        "deps": {
            "pyFiles": [f"s3a://{BUCKET}/libs/*.zip", f"{web}/from_http.zip"],
            "files": [f"{web}/rates.txt", "local.txt", "deep/by name.txt"],
            "jars": [f"s3://{BUCKET}/extra.jar"],
            "archives": [f"s3://{BUCKET}/model.tar.gz#model"],
            "pip": "requirements.txt",
        },
    }
    config = {
        "plugins": {"k8s": PLATFORM},
        "buckets": {BUCKET: bucket},
        "pipIndex": f"{web}/simple",
        "historyServerUrl": "https://history.example.com",
    }
    return job, config


@pytest.mark.parametrize("where", ["driver", "executor", "late"])
async def test_code_reaches_the_driver_and_every_executor(ran, where):
    found = ran.report[where]
    assert (found["test"], found["namespace"], found["data"]) == (42, "FOUND", "shipped data")
    assert found["beside_main"] == "beside main"
    assert ran.report["late"]["executor"] != ran.report["executor"]["executor"]


@pytest.mark.parametrize("where", ["driver", "executor", "late"])
async def test_remote_zips_files_archives_and_packages_need_no_help_from_the_job(ran, where):
    assert ran.report[where]["modules"] == {
        "from_s3": "s3",
        "second": "also s3",
        "from_http": "http",
        "third": "pip",
    }
    assert ran.report[where]["files"] == {
        "rates.txt": "http file",
        "local.txt": "shipped file",
        "model/weights.txt": "s3 archive",
    }


@pytest.mark.parametrize("where", ["driver", "executor", "late"])
async def test_relative_paths_open_shipped_files_and_dependencies(ran, where):
    assert ran.report[where]["paths"] == RELATIVE_PATHS | ran.report[where]["files"]


async def test_tolerations_arrive_with_no_webhook_so_the_job_runs_on_a_tainted_node(ran):
    assert ran.job.state == "succeeded"
    for pod in ran.pods.values():
        assert {**TAINT, "operator": "Equal"} in pod["spec"]["tolerations"]


async def test_earlier_jobs_leave_nothing_in_the_affinity(ran):
    for role, own in (("driver", NOT_SPOT), ("executor", SPOT)):
        required = ran.pods[role]["spec"]["affinity"]["nodeAffinity"][REQUIRED]
        assert required == {"nodeSelectorTerms": [{"matchExpressions": [POOL, own]}]}


@pytest.mark.parametrize("role", ["driver", "executor"])
async def test_platform_defaults_reach_both_roles(ran, role):
    metadata, spec = ran.pods[role]["metadata"], ran.pods[role]["spec"]
    assert metadata["labels"]["platform"] == "data"
    assert metadata["annotations"]["example.com/owner"] == "platform"
    assert spec["nodeSelector"] == {"kubernetes.io/os": "linux"}
    assert spec["dnsConfig"] == PLATFORM["default-pod-dns-config"]
    assert spec["securityContext"] == PLATFORM["default-pod-security-context"]
    assert ran.report[role]["env"] == {"RETRY_SECONDS": "5", "PASSWORD": "hunter2"}


@pytest.mark.parametrize("role", ["driver", "executor"])
async def test_real_pods_are_the_predicted_ones_on_either_backend(ran, role):
    def essentials(pod):
        spark = pod["spec"]["containers"][-1]
        return {
            "resources": {
                bound: {name: parse_quantity(amount) for name, amount in amounts.items()}
                for bound, amounts in spark["resources"].items()
            },
            **{key: spark.get(key) for key in ("name", "image", "args", "ports", "workingDir")},
            "security": spark.get("securityContext"),
            "account": pod["spec"]["serviceAccountName"],
            "init": [each["name"] for each in pod["spec"].get("initContainers", ())],
            "name": pod["metadata"]["name"],
        }

    assert essentials(ran.pods[role]) == essentials(ran.predicted[role])


async def test_the_charts_rights_do_for_a_driver_to_its_very_end(ran):
    """Spark only logs a refusal to label or to delete, and succeeds all the same."""
    assert "Shutting down all executors" in ran.log
    assert "is forbidden" not in ran.log


async def test_arguments_stay_text(ran):
    assert ran.report["args"] == AWKWARD_ARGS


async def test_status_shows_executors_and_links_and_nothing_is_left(ran):
    assert (ran.busiest.executors.wanted, sum(ran.busiest.executors.nodes.values())) == (1, 1)
    app_id = ran.pods["driver"]["metadata"]["labels"]["spark-app-selector"]
    assert ran.job.links.history == f"https://history.example.com/history/{app_id}"
    assert ran.busiest.links.spark_ui.endswith(".svc:4040")
    assert ran.leftovers == []
