"""Looks for the pods' Secrets and ConfigMaps on a real API server."""

import functools

import pytest

from orchestrator.clusters.dry_run import dry_run
from orchestrator.clusters.view import ClusterView
from orchestrator.kube import Kube
from orchestrator.plan import make_plan
from simulator import Cluster
from tests.orchestrator.check.jobs import in_pod, read
from tests.simulator.objects import node
from tests.support.accounts import account_that_may

pytestmark = pytest.mark.asyncio(loop_scope="session")


async def check_as(kubeconfig, namespace):
    job = {"namespace": namespace, "env": {"KEY": {"secret": "keys", "key": "a"}}}
    job["executor"] = in_pod(volumes=[{"name": "v", "configMap": {"name": "rules"}}])
    config, job = read(job)
    async with Kube.connect(str(kubeconfig)) as kube:
        view = ClusterView(Cluster.from_objects([node("a", 8)]), functools.partial(dry_run, kube))
        return await view.check(config, job, make_plan(config, job))


async def test_what_is_missing_is_named_until_it_is_created(plane, namespace):
    report = await check_as(plane.kubeconfig, namespace)
    assert report.verdict == "never"
    assert [each.code for each in report.reasons] == ["missing_secret", "missing_config_map"]
    assert f"`rules` in {namespace}, so the executors cannot" in report.reasons[1].message

    for kind, name in (("Secret", "keys"), ("ConfigMap", "rules")):
        await plane.create({"kind": kind, "metadata": {"name": name, "namespace": namespace}})
    report = await check_as(plane.kubeconfig, namespace)
    assert (report.verdict, report.reasons, report.unmodelled) == ("fits", (), ())


async def test_what_berth_may_not_look_for_is_named_as_not_checked(plane, namespace):
    kubeconfig = await account_that_may(plane, namespace, ["create"], "pods")
    report = await check_as(kubeconfig, namespace)
    assert report.verdict == "fits"
    assert report.unmodelled == (
        f"the Secret keys, the ConfigMap rules must exist in {namespace}, which was not checked",
    )


async def test_a_secrets_data_never_reaches_berth(plane, namespace, monkeypatch):
    metadata = {"name": "keys", "namespace": namespace, "annotations": {"copy": "hunter2"}}
    await plane.create({"kind": "Secret", "metadata": metadata, "data": {"a": "hunter22"}})
    answers, call = [], Kube._call

    async def recorded(*arguments):
        answers.append(await call(*arguments))
        return answers[-1]

    monkeypatch.setattr(Kube, "_call", recorded)
    report = await check_as(plane.kubeconfig, namespace)
    assert [each.code for each in report.reasons] == ["missing_config_map"]
    assert answers
    assert "hunter2" not in str(answers)


async def test_two_dry_runs_of_one_job_can_share_a_check(plane, namespace):
    async with Kube.connect(str(plane.kubeconfig)) as kube:
        first, second, other = [
            await dry_run(kube, make_plan(*read({"namespace": namespace, **in_pod(**spec)})))
            for spec in ({}, {}, {"nodeSelector": {"disk": "ssd"}})
        ]
    assert first.admitted != second.admitted
    assert first.key == second.key != other.key
