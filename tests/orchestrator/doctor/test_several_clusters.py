"""`berth doctor` with `clusters`. Each that answers is one real API server, under another login."""

import asyncio
import contextlib
import json
import socket

import pytest

from orchestrator.doctor import run_checks, several_clusters
from tests.support import commands
from tests.support.accounts import account_that_may
from tests.support.kubeconfigs import content_of, write
from tests.support.ports import reserve_port
from tests.support.servers import config_of

pytestmark = pytest.mark.asyncio(loop_scope="session")


def kubeconfig_at(port, path):
    return write(path, content_of("c", {"server": f"http://127.0.0.1:{port}"}, {}))


async def test_each_has_its_own_login_backend_namespaces_and_commands(plane, namespace, tmp_path):
    reader = await account_that_may(plane, namespace, ["list"], "pods")
    clusters = {
        "home": {"namespace": namespace, "defaults": {"serviceAccount": "absent"}},
        "east": {"kubeconfig": str(plane.kubeconfig), "namespace": "absent"},
        "west": {"kubeconfig": str(reader), "backend": "operator"},
        "down": {"kubeconfig": kubeconfig_at(reserve_port(), tmp_path / "down")},
        "lab": {"snapshot": "absent.yaml"},
    }
    queues = {"etl": {"clusters": ["west"], "defaults": {"namespace": "etl"}}}
    config = write(tmp_path / "berth.yaml", json.dumps({"clusters": clusters, "queues": queues}))
    own = write(tmp_path / "own", plane.kubeconfig.read_text().replace('"local"', '"own"'))
    flags = "--config", config, "--kubeconfig", own, "--context", "own"
    result = await commands.berth("doctor", *flags, "-o", "json")
    found = {(each.get("cluster"), each["check"]): each for each in result.objects}

    assert result.status == 1
    assert "cluster" not in found[None, "Java and Spark"]
    at_home = found["home", f"the driver's RBAC in {namespace}"]["remedy"]
    assert f"`kubectl --kubeconfig {own} --context own -n {namespace} create " in at_home
    in_east = found["east", "the namespace absent"]["remedy"]
    assert f"`kubectl --kubeconfig {plane.kubeconfig} create namespace absent`" in in_east
    assert [name for name, check in found if check == "Berth's RBAC in etl"] == ["west"]
    assert "sparkapplications" in found["west", "Berth's RBAC in etl"]["message"]
    assert "Cannot reach" in found["down", "credentials"]["message"]
    assert found["lab", "snapshot"]["status"] == "failed"


async def test_one_that_hangs_holds_up_no_other_and_is_given_up_on(plane, tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        clusters = {"hung": {"kubeconfig": kubeconfig_at(silent.getsockname()[1], tmp_path / "k")}}
        both = config_of(clusters=clusters | {"east": {"kubeconfig": str(plane.kubeconfig)}})
        monkeypatch.setattr(several_clusters, "FIRST_ANSWER_SECONDS", 3600)
        async with contextlib.aclosing(run_checks(both, None)) as results:
            first = await anext(each async for each in results if each.cluster)
        assert (first.cluster, first.status) == ("east", "ok")
        assert not [it for it in asyncio.all_tasks() if "check_each_cluster" in repr(it)]

        monkeypatch.setattr(several_clusters, "FIRST_ANSWER_SECONDS", 0.05)
        *_, last = [each async for each in run_checks(config_of(clusters=clusters), None)]
    assert (last.cluster, last.status, "has not answered" in last.message) == (
        "hung",
        "failed",
        True,
    )
