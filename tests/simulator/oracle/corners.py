"""Rarer things: pulled images, overhead, pod-level resources, resizes and terminating pods."""

from tests.simulator.oracle.case import MI, Case, Json, bare_container

RUNTIME_CLASS: Json = {
    "apiVersion": "node.k8s.io/v1",
    "kind": "RuntimeClass",
    "metadata": {"name": "sandbox"},
    "handler": "sandbox",
    "overhead": {"podFixed": {"cpu": "250m", "memory": "160Mi"}},
}
IMAGE_SIZES = {
    "registry.example.com/app:1.0": 900 * MI,
    "registry.example.com/spark:4.0.0": 2500 * MI,
    "registry.example.com:5000/tool:latest": 300 * MI,
}


def add_images(case: Case) -> None:
    for node in case.nodes:
        pulled = case.dice.some(list(IMAGE_SIZES), 0, 3)
        node["status"]["images"] = [{"names": [it], "sizeBytes": IMAGE_SIZES[it]} for it in pulled]


def vary_pod(case: Case, pod: Json) -> None:
    dice, spec = case.dice, pod["spec"]
    is_small = "resources" not in case.features  # Else its containers might pass the pod's bounds.
    if dice.chance(0.4):
        helper = bare_container("extra")
        helper["image"] = dice.choice([*IMAGE_SIZES, "registry.example.com:5000/tool"])
        spec.setdefault(dice.choice(("containers", "initContainers")), []).append(helper)
    if dice.chance(0.3):
        spec["runtimeClassName"] = RUNTIME_CLASS["metadata"]["name"]
        spec["overhead"] = RUNTIME_CLASS["overhead"]["podFixed"]
    if is_small and dice.chance(0.4):
        sizes = {"cpu": dice.choice(("500m", "1", "3")), "memory": dice.choice(("1Gi", "6Gi"))}
        spec["resources"] = {
            kind: {name: sizes[name] for name in dice.some(list(sizes), 1, 2)}
            for kind in dice.some(("requests", "limits"), 1, 2)
        }


def vary_bound_pod(case: Case, pod: Json) -> None:
    vary_pod(case, pod)
    dice, main = case.dice, pod["spec"]["containers"][0]
    if dice.chance(0.25):
        pod["metadata"]["deletionTimestamp"] = "2030-01-01T00:00:00Z"
    if pod["status"]["phase"] == "Running" and "resources" in main and dice.chance(0.4):
        held = {"cpu": dice.choice(("10m", "900m")), "memory": dice.choice(("64Mi", "3Gi"))}
        pod["status"]["containerStatuses"] = [
            {
                "name": main["name"],
                "resources": {"requests": held},
                "allocatedResources": dice.choice((held, {"cpu": "700m"})),
            }
        ]
        if dice.chance(0.3):
            refused = {"type": "PodResizePending", "status": "True", "reason": "Infeasible"}
            pod["status"]["conditions"] = [refused]
