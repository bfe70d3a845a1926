"""The chart with `config.clusters`. Two releases on one API server stand in for two clusters."""

import asyncio
import base64
import os
import subprocess

import pytest

from orchestrator import Client
from orchestrator.doctor import rights
from orchestrator.spec import read_config
from tests.deploy.release import Release
from tests.support import programs
from tests.support.artifacts import tar_of
from tests.support.chart import HelmError, config_in, of_kind, pod_in, render, rights_in
from tests.support.servers import eventually
from tests.support.shared import ROOT
from tests.support.specs import MAIN
from tests.support.stand_ins import objects_of

pytestmark = pytest.mark.asyncio(loop_scope="session")

SHARED = {"existingSecret": "logins", "key": "east"}


def values_of(clusters, config=None, **kubeconfigs):
    return {"config": {"clusters": clusters, **(config or {})}, "kubeconfigs": kubeconfigs}


async def test_each_cluster_gets_the_rights_of_its_own_backend_namespaces_and_queues():
    east = {"backend": "operator", "placement": "off", "defaults": {"namespace": "far"}}
    queues = {"etl": {"clusters": "east", "defaults": {"namespace": "etl"}}}
    values = values_of(
        {"home": {"namespace": "near"}, "east": east}, {"queues": queues}, east=SHARED
    )
    home, remote = (
        await render(values),
        await render(values | {"accountsOnly": {"cluster": "east"}}),
    )

    def may_create(objects, resource):
        roles = (it for it in of_kind(objects, "Role") if it["metadata"]["name"] == "berth")
        able = (it for it in roles if ("create", resource) in rights_in(it["rules"]))
        return [it["metadata"]["namespace"] for it in able]

    (applications,) = rights.SERVER_RIGHTS["operator"].keys() - rights.SERVER_RIGHTS["direct"]
    assert (may_create(home, "pods"), may_create(home, applications)) == (["near"], [])
    assert (may_create(remote, "pods"), may_create(remote, applications)) == ([], ["etl", "far"])
    kinds = {"Namespace", "ServiceAccount", "Secret", "Role", "RoleBinding"}
    assert {each["kind"] for each in remote} == kinds
    assert [each["metadata"]["name"] for each in of_kind(remote, "Secret")] == ["berth-login"]
    config = read_config(config_in(home).encode()).config
    stores = [config.for_cluster(name).bundle_store for name in ("home", "east")]
    assert stores == ["http://berth-bundles.berth.svc:8766", None]


async def test_a_server_with_no_jobs_in_its_own_cluster_gets_no_rights_there():
    objects = await render(values_of({"east": {"namespace": "berth"}}, east=SHARED))
    kinds = {"Deployment", "PersistentVolumeClaim", "Secret", "Service", "ServiceAccount"}
    assert {each["kind"] for each in objects} == kinds


async def test_only_a_new_secret_or_a_new_backend_at_home_replaces_the_pods():
    first = pod_in(await render(values_of({"home": {}, "east": {}}, east=SHARED)))
    clusters = {"home": {}, "east": {"backend": "operator"}, "west": {}, "north": {}}
    clusters["south"] = {"kubeconfig": "east", "context": "south"}
    more = values_of(clusters, east=SHARED, west=SHARED | {"key": "west"}, north={"inline": "{}"})
    objects = await render(more)
    assert pod_in(objects) == first
    paths = read_config(config_in(objects).encode()).config.clusters
    assert paths["south"].kubeconfig == "/etc/berth/kubeconfigs/logins/east"
    moved = values_of({"home": {"backend": "operator"}, "east": {}}, east=SHARED)
    assert pod_in(await render(moved)) != first


@pytest.mark.parametrize(
    ("values", "said"),
    [
        (values_of({"a": {}, "b": None}), "each would be the one that Berth runs in: a, b"),
        (values_of({"east": {}}, eats=SHARED), "No cluster uses kubeconfigs.eats"),
        (values_of({"a": {"kubeconfig": "a.yaml"}}), "a.yaml, which the pod does not have"),
        (values_of({"a": {"context": "prod"}}), "Add kubeconfigs.a"),
        (values_of({"a": {}}, a=SHARED | {"inline": "{}"}), "exactly one of"),
        (values_of({"a": {"snapshot": "a.yaml"}}), "clusters.a.snapshot names a file"),
        (values_of({"a": {"backend": "local"}}), "/config/clusters/a/backend"),
        (values_of({"a": {"bundleStore": "http://berth"}}), "bundles.port"),
        (values_of({"a": {"namespace": "berth"}}), "admin's token"),
        ({"accountsOnly": {"cluster": "east"}}, "no such cluster"),
    ],
)
async def test_what_could_not_work_is_refused(values, said):
    with pytest.raises(HelmError, match=said):
        await render(values)


async def test_jobs_run_at_home_and_through_the_kubeconfig_of_an_accounts_only_release(release):
    plane, remote = release.plane, Release(release.plane, f"{release.home}-east", release.folder)
    await plane.create({"kind": "Namespace", "metadata": {"name": remote.home}})
    clusters = {"home": {}, "east": {"namespace": remote.jobs}, "west": {"namespace": remote.jobs}}
    config, only = {"clusters": clusters}, {"cluster": "east"}
    assert "make-kubeconfig berth-login" in await remote.install(config, accountsOnly=only)
    text = await _make_kubeconfig(remote)
    assert plane.token not in text

    await release.create_secret("logins", {"east": text})
    await release.install(config, kubeconfigs={"east": SHARED, "west": {"inline": text}})
    token = (await release.secret("berth-tokens"))["admin"]
    async with release.pod() as pod, Client(pod.urls["api"], token=token) as admin:
        for name, own in clusters.items():
            job = await admin.submit({"main": MAIN, "cluster": name})
            pods = f"/api/v1/namespaces/{own.get('namespace', release.jobs)}/pods"
            (driver,) = await eventually(lambda at=pods, it=job: objects_of(plane, at, it.id))
            assert driver["spec"]["serviceAccountName"] == "berth-driver"
        digest = await admin.upload(tar_of({"job.py": "print(1)"}))
        async with pod.session.get(f"{pod.urls['bundles']}/v1/bundles/{digest}") as response:
            assert response.status == 200

    with pytest.raises(HelmError, match="would remove it"):
        await release.install(config, accountsOnly=only)
    await release.install()
    assert list(await release.secret("berth-config")) == ["berth.yaml"]


async def _make_kubeconfig(release):
    """Stand in for the controller that fills in the account's Secret, and run the script."""
    plane, core = release.plane, f"/api/v1/namespaces/{release.home}"
    annotations = (await release.get("secrets/berth-login"))["metadata"]["annotations"]
    account = annotations["kubernetes.io/service-account.name"]
    issued = await plane.request("POST", f"{core}/serviceaccounts/{account}/token", {"spec": {}})
    data = {"token": base64.b64encode(issued["status"]["token"].encode()).decode()}
    await plane.request("PATCH", f"{core}/secrets/berth-login", {"data": data})
    flags = "-n", release.home, "--kubeconfig", plane.kubeconfig
    path = f"{await programs.install('kubectl')}{os.pathsep}{os.defpath}"
    process = await asyncio.create_subprocess_exec(
        *(ROOT / "deploy" / "make-kubeconfig", "berth-login", *flags),
        env={"PATH": path, "HOME": str(release.folder)},
        stdout=subprocess.PIPE,
    )
    return (await process.communicate())[0].decode()
