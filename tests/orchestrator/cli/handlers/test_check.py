import aiohttp
import pytest
import yaml

from orchestrator.snapshots.coverage import snapshot_info
from tests.support import crds
from tests.support.cases import CASES, assert_report_is_expected, expectation, unmentioned
from tests.support.control_plane import control_plane
from tests.support.ports import reserve_port
from tests.support.specs import MAIN, node, write_snapshot


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
async def test_each_case_gives_its_outcome_on_the_command_line(call, case, snapshot):
    expected = expectation(case)
    job = [
        case / "job.yaml",
        *(["--config", case / "berth.yaml"] if (case / "berth.yaml").exists() else []),
    ]
    cluster = case / "cluster.yaml" if (case / "cluster.yaml").exists() else snapshot
    text = await call("check", *job, "--cluster", cluster)
    output = text.out + text.err
    if expected["outcome"] == "invalid":
        assert (text.status, (await call("render", *job)).status) == (2, 2)
    else:
        (report,) = (await call("check", *job, "--cluster", cluster, "-o", "json")).objects
        assert_report_is_expected(report, expected)
        assert text.status == (report["verdict"] in ("wait", "never"))
        output += str([reason["code"] for reason in report["reasons"]])
    assert unmentioned(expected["mentions"], output) == []


async def test_check_can_ask_a_server(call, simulated, snapshot):
    flags = ("check", MAIN, "--executor-cores", 9)
    async with simulated() as client:
        assert await call(*flags, "--server", client.server) == await call(
            *flags, "--cluster", snapshot
        )


async def post_check(client, text):
    headers = {"Content-Type": "application/yaml"}
    url = f"{client.server}/v1/check"
    async with aiohttp.request("POST", url, data=text, headers=headers) as response:
        return await response.json(content_type=None)


MANIFEST_BESIDE_A_CONFIG_MAP = f"""\
kind: ConfigMap
---
apiVersion: sparkoperator.k8s.io/v1beta2
kind: SparkApplication
spec:
  mode: client
  mainApplicationFile: {MAIN}
  sparkConf: {{spark.executor.memroy: 4g}}
metadata: {{name: etl}}
"""


@pytest.mark.parametrize(
    ("text", "lines_by_field"),
    [
        (f"main: {MAIN}\nsparkConf: {{spark.executor.memroy: 4g}}", {"sparkConf.spark.ex": 2}),
        (MANIFEST_BESIDE_A_CONFIG_MAP, {"spec.mode": 6, "spec.sparkConf.spark.ex": 8, "kind": 1}),
    ],
)
async def test_every_way_to_check_gives_the_same_warnings_once(
    call, simulated, snapshot, tmp_path, text, lines_by_field
):
    (tmp_path / "job.yaml").write_text(text)
    async with simulated() as client:
        posted = await post_check(client, text)
        assert await client.check(list(yaml.safe_load_all(text))) == posted
        for where in (("--cluster", snapshot), ("--server", client.server)):
            assert (await call("check", "job.yaml", *where, "-o", "json")).objects == [posted]
            printed = await call("check", "job.yaml", *where)
            for warning, (field, line) in zip(
                posted["warnings"], lines_by_field.items(), strict=True
            ):
                assert warning.startswith(field)
                assert f"warning: job.yaml:{line}: {warning}" in printed.err
                assert (printed.out + printed.err).count(warning) == 1


async def test_what_berth_cannot_see_is_said_once_for_all_jobs(call, simulated, tmp_path):
    cluster = write_snapshot(tmp_path / "c.yaml", node("a"), snapshot_info([], {"NodePool": "old"}))
    (tmp_path / "jobs.yaml").write_text(f"main: {MAIN}\n---\nmain: {MAIN}")
    async with simulated(cluster=cluster) as client:
        (warning,) = (await client.check({"main": MAIN}))["warnings"]
        assert "NodePool (old)" in warning
        for where in (("--cluster", cluster), ("--server", client.server)):
            printed = await call("check", "jobs.yaml", *where)
            assert (printed.err, warning in printed.out) == (f"warning: {warning}\n", False)


async def test_every_way_to_check_gives_all_faults_at_once_in_the_files_order(
    call, simulated, snapshot, tmp_path
):
    text = "retrys: 1\nqueue: etll\ndriver: {memory: 100m}\nmian: a.py\nexecutor: {cores: x}\n"
    (tmp_path / "job.yaml").write_text(text)
    async with simulated() as client:
        faults = (await post_check(client, text))["errors"]
        assert [(each["line"], each["field"]) for each in faults] == [
            (1, "main"),
            (1, "retrys"),
            (2, "queue"),
            (3, "driver.memory"),
            (4, "mian"),
            (5, "executor.cores"),
        ]
        expected = "".join(
            "error: job.yaml:{line}: {field}: {message}\n  {remedy}\n".format(**each)
            for each in faults
        )
        for where in (("--cluster", snapshot), ("--server", client.server)):
            printed = await call("check", "job.yaml", *where)
            assert (printed.status, printed.err) == (2, expected)


async def test_snapshot_check_and_doctor_on_a_live_cluster(call, tmp_path, monkeypatch):
    async with control_plane(service_accounts=True) as plane:
        live = ("--kubeconfig", plane.kubeconfig)
        powerless = ("--kubeconfig", await plane.kubeconfig_of("default", "default"))
        await plane.create(node("a"))
        container = {"name": "c", "image": "i", "resources": {"requests": {"cpu": "2"}}}
        container |= {"args": ["hunter2"], "env": [{"name": "KEY", "value": "hunter2"}]}
        pod = {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"name": "tenant", "namespace": "default"},
        }
        await plane.create({**pod, "spec": {"nodeName": "a", "containers": [container]}})

        saved = (await call("snapshot", *live)).out
        assert "hunter2" not in saved
        (tmp_path / "saved.yaml").write_text(saved)
        offline, online = [
            await call("check", MAIN, *each) for each in (("--cluster", "saved.yaml"), live)
        ]
        assert (offline.status, offline.out) == (online.status, online.out)
        assert "partial" in online.out

        refused = await call("check", MAIN, *live, "--set", "serviceAccount=nobody", "-o", "json")
        assert (refused.status, refused.objects[0]["reasons"][0]["code"]) == (
            1,
            "missing_service_account",
        )
        assert "right to list nodes" in (await call("check", MAIN, *powerless)).err

        async def failures(*flags):
            result = await call("doctor", "-o", "json", *flags)
            failed = {each["check"]: each for each in result.objects if each["status"] == "failed"}
            assert result.status == bool(failed)
            assert all(each["remedy"] for each in failed.values())
            return failed

        assert (
            "create, get, delete"
            in (await failures("--backend=direct", *powerless))["Berth's RBAC in default"][
                "message"
            ]
        )
        assert set(await failures("--backend=operator", *live)) == {
            "the driver's RBAC in default",
            "CRD",
        }
        binding = {
            "metadata": {"name": "driver"},
            "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"},
            "subjects": [{"kind": "ServiceAccount", "name": "default", "namespace": "default"}],
        }
        await plane.request(
            "POST", "/apis/rbac.authorization.k8s.io/v1/namespaces/default/rolebindings", binding
        )
        await crds.install(plane, crds.current())
        monkeypatch.setattr("orchestrator.doctor.operator.OPERATOR_SECONDS", 0.2)
        assert await failures("--backend=direct", *live) == {}
        assert set(await failures("--backend=operator", *live)) == {"operator in default"}
    assert set(await failures("--backend=direct", *live)) == {"credentials"}


async def test_each_of_a_configs_clusters_gets_a_report_even_if_one_is_out(
    call, tmp_path, snapshot
):
    entry = {"name": "out", "cluster": {"server": f"http://127.0.0.1:{reserve_port()}"}}
    context = {"name": "out", "context": {"cluster": "out"}}
    kubeconfig = {"clusters": [entry], "contexts": [context], "current-context": "out"}
    clusters = {"out": {"kubeconfig": "out.yaml"}, "lab": {"snapshot": str(snapshot)}}
    for name, content in [("berth", {"clusters": clusters}), ("job", {"main": MAIN})]:
        (tmp_path / f"{name}.yaml").write_text(yaml.safe_dump(content))
    command = "check", "job.yaml", "--config", "berth.yaml"
    assert "`kubeconfig` and the `context` of `clusters.out`" in (await call(*command)).err

    (tmp_path / "out.yaml").write_text(yaml.safe_dump(kubeconfig))
    result = await call(*command)
    assert (result.status, result.out.splitlines()[:3]) == (
        0,
        [
            "main: fits (it would go to lab)",
            "  lab  fits  room for 16 executors",
            "  out  wait  (cluster_unreachable)",
        ],
    )
    assert (await call(*command, "--set", "cluster=out")).status == 1
    for wrong in (command, ("submit", "job.yaml")):
        assert "--set cluster=" in (await call(*wrong, "--cluster", "lab")).err
