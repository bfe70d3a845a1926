"""Each command that acts on a cluster takes --context, and says on stderr which cluster it is."""

import json

import pytest

from tests.support import commands
from tests.support.kubeconfigs import content_of, write
from tests.support.ports import reserve_port
from tests.support.specs import MAIN

pytestmark = pytest.mark.asyncio(loop_scope="session")

NOT_USED = "Berth does not use the context's namespace, `team`. Jobs run in `default`"


@pytest.fixture(autouse=True)
def two_contexts(plane, tmp_path, monkeypatch, own_environment):
    """The current context leads to a closed port, and `real` to the API server."""
    cluster = json.loads(plane.kubeconfig.read_text())["clusters"][0]["cluster"]
    closed = {"server": f"https://127.0.0.1:{reserve_port()}"}
    real = content_of("real", cluster, {"token": plane.token}, namespace="team")
    files = write(tmp_path / "a", content_of("off", closed, {})), write(tmp_path / "b", real)
    monkeypatch.setenv("KUBECONFIG", ":".join(files))


async def test_snapshot_keeps_stdout_for_its_result(plane):
    result = await commands.berth("snapshot", "--context", "real", "-o", "json")
    assert result.err == f"Using the cluster at {plane.url} (context `real`).\n"
    assert [each["kind"] for each in result.objects] == ["List"]


async def test_check_prefers_a_context_to_the_environments_server(plane):
    env = {"BERTH_SERVER": f"http://127.0.0.1:{reserve_port()}"}
    result = await commands.berth("check", MAIN, "--context", "real", "-o", "json", env=env)
    assert plane.url in result.err
    assert NOT_USED in result.err
    assert "verdict" in result.objects[0]


async def test_doctor_has_the_cluster_and_the_namespace_among_its_findings(plane):
    result = await commands.berth(
        "doctor", "--context", "real", "--backend", "direct", "-o", "json"
    )
    findings = {each["check"]: each for each in result.objects}
    assert f"{plane.url} (context `real`)" in findings["credentials"]["message"]
    assert NOT_USED in findings["the context's namespace"]["message"]


async def test_doctors_commands_lead_to_the_cluster_that_it_tested(tmp_path):
    (config := tmp_path / "berth.yaml").write_text("defaults: {serviceAccount: absent}")
    flags = "--kubeconfig", tmp_path / "b", "--context", "real"
    result = await commands.berth("doctor", *flags, "--config", config, "--backend", "direct")
    kubectl = f"`kubectl --kubeconfig {tmp_path / 'b'} --context real -n default create "
    assert result.out.count("`kubectl ") == result.out.count(kubectl) == 2


async def test_doctor_says_which_database_it_compares_the_drivers_with(tmp_path):
    async def finding():
        flags = "--context", "real", "--backend", "direct", "--data-dir", tmp_path, "-o", "json"
        findings = (await commands.berth("doctor", *flags)).objects
        return next(each["message"] for each in findings if each["check"] == "unknown drivers")

    assert "Not looked for" in await finding()
    await commands.berth("token", "create", "ada", "--data-dir", tmp_path)
    assert f"at {tmp_path / 'berth.db'}" in await finding()


async def test_doctor_does_not_create_a_mistyped_database(tmp_path):
    flags = "--context", "real", "--database", f"sqlite:///{tmp_path}/mistyped/berth.db"
    result = await commands.berth("doctor", *flags, "--backend", "direct")
    assert f"Cannot look for any. There is no database file at {tmp_path}" in result.out
    assert not (tmp_path / "mistyped").exists()


async def test_runs_remedies_lead_to_the_cluster_that_it_ran_on():
    job = MAIN, "--set", "image=spark", "--set", "namespace=absent"
    result = await commands.berth("run", *job, "--context", "real", "--backend", "direct")
    assert "`kubectl --context real create namespace absent`" in result.err


async def test_run_refuses_a_context_when_the_job_would_go_to_a_server():
    env = {"BERTH_SERVER": f"http://127.0.0.1:{reserve_port()}"}
    result = await commands.berth("run", MAIN, "--context", "real", env=env)
    assert (result.status, "Drop --context" in result.err) == (2, True)


async def test_run_names_the_cluster_before_it_acts(plane):
    result = await commands.berth("run", MAIN, "--context", "real", "--backend", "direct")
    assert result.err.startswith(f"Using the cluster at {plane.url} (context `real`).\n")
    assert NOT_USED in result.err
    assert "image" in result.err  # The job has none, so nothing is launched.


async def test_a_server_logs_its_cluster(plane):
    flags = "--port", 0, "--context", "real", "--backend", "direct"
    process = await commands.start("serve", *flags)
    try:
        logged = {}
        while "listening" not in (line := (await process.stderr.readline()).decode()):
            entry = json.loads(line)
            logged[entry["event"]] = entry
    finally:
        process.terminate()
        await process.communicate()
    named = logged[f"Using the cluster at {plane.url} (context `real`)."]
    assert (named["cluster"], named["context"]) == (plane.url, "real")
    assert any(NOT_USED in event for event in logged)


async def test_a_context_that_the_backend_ignores_draws_a_warning(tmp_path):
    result = await commands.berth("run", tmp_path / "missing.yaml", "--context", "real")
    assert "The `local` backend runs no job on the cluster" in result.err
