"""Which pods get help. tests/cluster/test_images.py shows that the help is enough."""

import orjson
import pytest

from orchestrator.backends.kubernetes.rules import cluster_conf
from orchestrator.backends.operator.plain_fields import render_plain
from orchestrator.plan import make_plan
from orchestrator.spec import Config, read_jobs
from tests.support.specs import plan_of, pod_spec

WORK, STOCK = "/opt/berth/work", "/opt/spark/work-dir"
JAR = {"main": "local:///app.jar"}
CONF_VOLUME = "spark.kubernetes.driver.volumes.emptyDir.scratch.mount.path"


def read_only(*mounted, **container):
    mounts = [{"name": "own", "mountPath": path} for path in mounted]
    container |= {"securityContext": {"readOnlyRootFilesystem": True}, "volumeMounts": mounts}
    volumes = [{"name": "own", "emptyDir": {}}]
    return pod_spec(containers=[{"name": "spark", **container}], volumes=volumes)


def added_mounts(container):
    return [it["mountPath"] for it in container.get("volumeMounts", ()) if it["name"] != "own"]


@pytest.mark.parametrize(
    ("fields", "added"),
    [
        (JAR, []),
        (read_only(), ["/tmp", WORK]),
        (read_only(STOCK), ["/tmp"]),
        (read_only("/data", workingDir="/data"), ["/tmp"]),
        (read_only("/tmp/"), []),
        (read_only() | {"sparkConf": {CONF_VOLUME: "/tmp"}, **JAR}, [WORK]),
        (read_only("/tmp") | {"deps": {"packages": ["a:b:1"]}}, [WORK]),
        (read_only("/tmp") | {"sparkVersion": "4.0.0"}, [WORK]),
        (read_only("/tmp", STOCK) | JAR, []),
    ],
)
def test_a_read_only_root_gets_only_the_folders_that_it_lacks(fields, added):
    (spark,) = plan_of(**{"sparkVersion": "4.1.0", **fields}).driver.template["spec"]["containers"]
    assert added_mounts(spark) == added
    assert (spark.get("workingDir") == WORK) == (WORK in added)


def test_the_init_container_has_tmp_and_the_mounts_of_the_conf():
    conf = {"spark.kubernetes.driver.secrets.pip": "/etc/pip"}
    plan = plan_of(main="job.py", sparkConf=conf, **read_only())
    (init,) = plan.driver.template["spec"]["initContainers"]
    assert added_mounts(init)[:3] == ["/tmp", "/etc/pip", WORK]


@pytest.mark.parametrize("main", ["job.py", "local:///job.py"])
def test_with_an_old_crd_the_volume_goes_over_the_images_working_directory(main):
    executor = render_plain(plan_of(main=main, **read_only()))["spec"]["executor"]
    assert added_mounts(executor) == ["/tmp", STOCK]


@pytest.mark.parametrize(
    ("context", "fields", "groups"),
    [
        ({"runAsUser": 1001}, {}, [185]),
        ({"runAsUser": 1001, "supplementalGroups": [7]}, {}, [7, 185]),
        ({"runAsUser": 1001, "fsGroup": 185}, {}, None),
        ({"runAsUser": 1001}, {"main": "job.py"}, None),
        ({"runAsUser": 185}, {}, None),
        ({"runAsUser": 0}, {}, None),
    ],
)
def test_another_user_joins_the_group_that_owns_the_working_directory(context, fields, groups):
    spec = plan_of(**pod_spec(securityContext=context), **fields).executor.template["spec"]
    assert spec["securityContext"].get("supplementalGroups") == groups


@pytest.mark.parametrize(
    ("image", "groups"),
    [
        ("apache/spark:4.0.0", [185]),
        ("spark", [185]),
        ("spark:5000/etl:1", None),
        ("my-spark", None),
    ],
)
def test_a_manifest_with_an_image_of_its_own_keeps_its_groups(image, groups):
    spec = {"type": "Scala", "mainApplicationFile": JAR["main"], "image": image}
    spec |= {"sparkVersion": "4.0.0", "driver": {"podSecurityContext": {"runAsUser": 1001}}}
    kind = {"apiVersion": "sparkoperator.k8s.io/v1beta2", "kind": "SparkApplication"}
    (job,) = read_jobs(orjson.dumps(kind | {"metadata": {"name": "etl"}, "spec": spec})).jobs
    context = make_plan(Config(), job).driver.template["spec"]["securityContext"]
    assert context.get("supplementalGroups") == groups


@pytest.mark.parametrize(
    ("fields", "folder"),
    [
        ({}, None),
        ({"deps": {"packages": ["a:b:1"]}}, "/tmp/berth-ivy"),
        ({"deps": {"jars": ["ivy://a:b:1"]}}, "/tmp/berth-ivy"),
        ({"sparkConf": {"spark.jars.packages": "a:b:1", "spark.jars.ivy": "/cache"}}, "/cache"),
    ],
)
def test_ivy_gets_a_folder_outside_the_users_home(fields, folder):
    plan = plan_of(**fields)
    assert cluster_conf(plan).get("spark.jars.ivy") == folder
    assert plan.digest == plan_of().digest
