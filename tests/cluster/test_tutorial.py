"""The tutorial's cluster half, on real pods. tests/test_tutorial.py runs its laptop half."""

import os
import secrets

import pytest
import yaml

from tests.cluster.support import QUICK_JVM
from tests.support import programs
from tests.support.servers import eventually
from tests.support.tutorial import CLUSTER_STEPS, LAPTOP_STEPS, Terminal, expected_rows, rows_in

pytestmark = pytest.mark.asyncio(loop_scope="session")

NAMESPACE = "berth-tutorial"


@pytest.mark.timeout(420)  # It runs Spark twice.
async def test_the_job_runs_on_pods_and_writes_the_right_totals_to_the_volume(lab):
    path = os.pathsep.join([str(await programs.install("kubectl")), os.environ["PATH"]])
    terminal = Terminal(lab.folder, KUBECONFIG=lab.site.kubeconfig, PATH=path)
    use_this_clusters_image(terminal.example / "berth.yaml", lab.site)
    volume = await provide_volume(lab)
    lab.stack.push_async_callback(lab.kube.delete, f"/api/v1/namespaces/{NAMESPACE}")

    set_up = [step for step in LAPTOP_STEPS if step[0].startswith(("cd ", "export "))]
    await terminal.follow(set_up + CLUSTER_STEPS)

    key = terminal.env["PSEUDONYM_KEY"]
    written = await run_in_volume(lab, volume, "cat sales/*.csv && rm -r sales")
    assert rows_in(written) == expected_rows(key)
    assert key not in terminal.printed


def use_this_clusters_image(file, site):
    config = yaml.safe_load(file.read_text())
    config["defaults"] |= {"image": site.image, "sparkVersion": site.spark_version}
    for role in ("driver", "executor"):
        config["defaults"][role]["javaOptions"] = QUICK_JVM
    file.write_text(yaml.safe_dump(config))


async def provide_volume(lab):
    """Bind the tutorial's claim to a folder on one node, as there may be no provisioner."""
    node = (await lab.kube.call("GET", "/api/v1/nodes"))["items"][0]["metadata"]
    hostname = "kubernetes.io/hostname"
    on_node = {"key": hostname, "operator": "In", "values": [node["labels"][hostname]]}
    spec = {
        "capacity": {"storage": "1Gi"},
        "accessModes": ["ReadWriteOnce"],
        "claimRef": {"namespace": NAMESPACE, "name": "sales"},
        "hostPath": {"path": f"/var/lib/{lab.namespace}", "type": "DirectoryOrCreate"},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [on_node]}]}},
    }
    volumes = "/api/v1/persistentvolumes"
    await lab.kube.call("POST", volumes, {"metadata": {"name": lab.namespace}, "spec": spec})
    lab.stack.push_async_callback(lab.kube.delete, f"{volumes}/{lab.namespace}")
    await run_in_volume(lab, spec, "chmod 777 .")  # The kubelet applies no fsGroup to a hostPath.
    return spec


async def run_in_volume(lab, volume, script):
    """Run a script as root in the volume's folder, and return what it prints."""
    name = f"script-{secrets.token_hex(3)}"
    container = {
        "name": "script",
        "image": lab.site.image,
        "command": ["sh", "-c", script],
        "workingDir": "/volume",
        "securityContext": {"runAsUser": 0},
        "volumeMounts": [{"name": "volume", "mountPath": "/volume"}],
    }
    required = {
        "requiredDuringSchedulingIgnoredDuringExecution": volume["nodeAffinity"]["required"]
    }
    spec = {
        "restartPolicy": "Never",
        "containers": [container],
        "volumes": [{"name": "volume", "hostPath": volume["hostPath"]}],
        "affinity": {"nodeAffinity": required},
    }
    await eventually(lambda: lab.kube.get(f"{lab.core}/serviceaccounts/default"))
    await lab.create("pods", name, spec=spec)

    async def has_ended():
        pod = await lab.kube.get(f"{lab.core}/pods/{name}")
        return pod["status"]["phase"] in ("Succeeded", "Failed")

    await eventually(has_ended, seconds=300)  # The node may have to pull the image.
    async with lab.kube.stream(f"{lab.core}/pods/{name}/log", {}, silence=60) as log:
        return b"".join([piece async for piece in log]).decode().rstrip()
