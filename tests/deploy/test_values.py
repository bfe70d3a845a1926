"""What the chart makes of its values, with no cluster."""

import re
import textwrap
import tomllib

import pytest
import yaml

from orchestrator.spec import read_config
from tests.support.artifacts import write_files
from tests.support.chart import CHART, HelmError, config_in, helm, of_kind, pod_in, render
from tests.support.dockerfile import read_image
from tests.support.shared import ROOT

POSTGRES = {"database": {"existingSecret": "db"}}


def examples(page):
    return re.findall(r"```yaml\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


CONFIGS = [text for text in examples("config.md") if not text.startswith("# types.yaml")]


async def test_it_passes_lint_and_runs_this_version_as_the_images_user():
    await helm("lint", "--strict", CHART)
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    spec = pod_in(await render({}))["spec"]
    assert spec["containers"][0]["image"] == f"berth:{version}"
    assert "{runAsUser}:{runAsGroup}".format(**spec["securityContext"]) == read_image().user


@pytest.mark.parametrize(("ui", "ports"), [({"port": 9000}, [9000]), ({"enabled": False}, [])])
async def test_spark_uis_have_a_port_of_the_service(ui, ports):
    objects = await render({"ui": ui})
    (container,), service = pod_in(objects)["spec"]["containers"], of_kind(objects, "Service")[0]
    assert [it for it in container["args"] if "ui" in it] == [f"--ui-port={it}" for it in ports]
    assert [it["containerPort"] for it in container["ports"] if it["name"] == "ui"] == ports
    assert [it["port"] for it in service["spec"]["ports"] if it["targetPort"] == "ui"] == ports


@pytest.mark.parametrize(
    ("is_openshift", "setting", "has_ids"),
    [(True, "auto", False), (False, True, False), (True, False, True)],
)
async def test_on_openshift_the_cluster_chooses_the_pods_ids(is_openshift, setting, has_ids):
    flags = ["--api-versions=security.openshift.io/v1"] * is_openshift
    text = await helm("template", "berth", CHART, *flags, values={"openShift": setting})
    context = pod_in(list(filter(None, yaml.safe_load_all(text))))["spec"]["securityContext"]
    assert [key in context for key in ("runAsUser", "runAsGroup", "fsGroup")] == [has_ids] * 3
    assert context["runAsNonRoot"]


@pytest.mark.parametrize(
    ("values", "said"),
    [
        ({"replicas": 2}, "SQLite serves only one. Set database.existingSecret"),
        ({"replicaCount": 2}, "replicaCount"),
        ({"config": {"backend": "local"}}, "direct"),
        ({"config": None}, "missing property 'config'"),
        ({"config": {"queues": {"etl": 3}}}, "/config/queues/etl"),
        ({"config": {"database": "postgresql://db/berth"}}, "database.existingSecret"),
        ({"config": {"tls": {"cert": "a", "key": "b"}}}, "tls.existingSecret"),
        ({"config": {"bundleStore": "http://berth"}}, "bundles.port"),
        ({"config": {"instanceTypes": "types.yaml"}}, "--set-file instanceTypes"),
        ({"bundles": {"port": 8765}}, "are the same"),
        ({"ui": {"port": 8766}}, "ui.port is the same"),
        ({"service": {"port": 80}}, "1,?024"),
        ({"config": {"queues": {"a": {"defaults": {"namespace": "berth"}}}}}, "admin's token"),
    ],
)
async def test_what_could_not_work_is_refused(values, said):
    with pytest.raises(HelmError, match=said):
        await render(values)


@pytest.mark.parametrize(
    "text",
    [*CONFIGS, "maxQueued: 20000000\nplacement: off\nqueues: {etl: , ml: {}}"],
    ids=lambda text: text.partition(":")[0],
)
async def test_a_config_means_the_same_inside_the_chart(text):
    inside = read_config(
        config_in(await render(f"config:\n{textwrap.indent(text, '  ')}")).encode()
    )
    alone, keys = read_config(text.encode()).config, yaml.safe_load(text)
    assert inside.warnings == ()
    shown = [each.model_dump(by_alias=True) for each in (inside.config, alone)]
    assert {key: shown[0][key] for key in keys} == {key: shown[1][key] for key in keys}


async def test_a_receiver_keeps_its_bare_on_and_gets_its_variables():
    (values,) = (text for text in examples("notifications.md") if "extraEnvFrom" in text)
    objects = await render(values)
    (receiver,) = read_config(config_in(objects).encode()).config.notify
    assert (receiver.on, receiver.url_env) == (("failed", "stalled"), "BERTH_SLACK_URL")
    (container,) = pod_in(objects)["spec"]["containers"]
    assert container["envFrom"] == [{"secretRef": {"name": "berth-notify"}}]


async def test_every_job_namespace_gets_both_roles_and_the_drivers_account():
    queues = {"a": {"defaults": {"namespace": "2026"}}, "b": None, "c": {"weight": 2}}
    config = {"defaults": {"namespace": "default"}, "queues": queues}
    objects = await render({"config": config, "jobNamespaces": {"extra": ["ml", "2026"]}})

    def placed(kind):
        return sorted(
            (each["metadata"].get("namespace"), each["metadata"]["name"])
            for each in of_kind(objects, kind)
        )

    spaces = ("2026", "default", "ml")
    both = [(space, name) for space in spaces for name in ("berth", "berth-driver")]
    for_node_claims = ("default", "berth:berth")
    assert placed("Role") == placed("RoleBinding") == sorted([*both, for_node_claims])
    assert placed("ServiceAccount") == sorted([("berth", "berth"), *both[1::2]])
    assert placed("Namespace") == [(None, "2026"), (None, "ml")]


async def test_a_new_config_reaches_the_pods_that_are_running():
    tls = {"tls": {"existingSecret": "pair"}}
    edit = {"maxStarting": 2, "queues": {"etl": {"defaults": {"namespace": "etl"}}}}
    first, edited = await render(tls), await render({**tls, "config": edit})
    assert config_in(first) != config_in(edited)
    assert pod_in(first) == pod_in(edited)
    mounts = pod_in(first)["spec"]["containers"][0]["volumeMounts"]
    assert [each for each in mounts if "subPath" in each] == []


@pytest.mark.parametrize(
    "values", [POSTGRES, {"tls": {"existingSecret": "pair"}}, {"config": {"backend": "operator"}}]
)
async def test_what_needs_a_restart_replaces_the_pods(values):
    assert pod_in(await render(values)) != pod_in(await render({}))


async def test_instance_types_reach_the_config_and_new_ones_keep_the_pods(tmp_path):
    first, other = [
        await render({"instanceTypes": f"- name: {name}\n  capacity: {{cpu: 2, memory: 8Gi}}\n"})
        for name in ("m5.large", "m6.large")
    ]
    (files,) = (each["stringData"] for each in first if "stringData" in each)
    path = write_files(tmp_path, files) / "berth.yaml"
    assert read_config(path.read_bytes(), str(path)).config.catalogue.names == ("m5.large",)
    assert pod_in(first) == pod_in(other)


async def test_what_the_user_brings_is_used_and_not_made():
    objects = await render(
        {
            "config": {"bundleStore": "s3://code/bundles", "buckets": {"code": {}}},
            "jobNamespaces": {"create": False},
            "rbac": {"create": False},
            "serviceAccount": {"create": False, "name": "own"},
            "driverServiceAccount": {"create": False},
            "persistence": {"existingClaim": "disk"},
            "tokens": {"existingSecret": "keys"},
        }
    )
    assert sorted(each["kind"] for each in objects) == ["Deployment", "Secret", "Service"]
    spec = pod_in(objects)["spec"]
    assert spec["serviceAccountName"] == "own"
    assert {"name": "tokens", "secret": {"secretName": "keys"}} in spec["volumes"]
    assert {"name": "data", "persistentVolumeClaim": {"claimName": "disk"}} in spec["volumes"]
    assert "serviceAccount" not in config_in(objects)


async def test_the_longest_release_name_gives_valid_names():
    objects = await render({**POSTGRES, "replicas": 2}, release="a.b" + "c" * 50)
    for service in of_kind(objects, "Service"):
        assert re.fullmatch("[a-z][a-z0-9-]{0,62}", service["metadata"]["name"])


async def test_the_manuals_values_render():
    team, clusters = [await render(text) for text in examples("deployment.md")]
    assert of_kind(team, "PodDisruptionBudget")
    for objects in (team, clusters):
        assert read_config(config_in(objects).encode()).warnings == ()
