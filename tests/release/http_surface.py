"""Describes the parts of Berth's surface that a running server shows."""

import re

from prometheus_client.parser import text_string_to_metric_families

from tests.release.api import serve
from tests.support.specs import MAIN, node, write_snapshot

# The fields inside these types are Kubernetes's to keep.
KUBERNETES_TYPE = re.compile(
    r"(Flyte)?(Affinity|Container|EnvFromSource|EnvVar|HostAlias|Lifecycle|NodeSelectorRequirement"
    r"|Pod[A-Z]\w+|ContainerPort|SecurityContext|Taint|Toleration|Volume|VolumeMount)"
)


async def describe(folder):
    snapshot = write_snapshot(folder / "cluster.yaml", node("a", cpu=8))
    flags = "--backend=simulated", "--job-seconds=0.1", "--cluster", snapshot, "--data-dir", folder
    async with serve(*flags) as api:
        await api.ended(await api.submit(main=MAIN))  # A metric shows its labels once it is used.
        openapi = await api.json("GET", "/openapi.json")
        job, config = [await api.json("GET", f"/schemas/{it}.json") for it in ("job", "config")]
        metrics = (await api.read("GET", "/metrics")).decode()
    return {
        "routes": {
            f"{method.upper()} {path}": _describe_route(operation, openapi)
            for path, operations in openapi["paths"].items()
            for method, operation in operations.items()
        },
        "errors and events": {
            name: fields_of(openapi["components"]["schemas"][name], openapi, is_input=False)
            for name in ("Problem", "Event")
        },
        "files": {
            "job": fields_of(job["definitions"]["Job"], job),
            "SparkApplication": fields_of(job["definitions"]["Manifest"], job),
            "config": fields_of(config, config),
        },
        "metrics": _describe_metrics(metrics),
    }


def _describe_route(operation, openapi):
    parameters = {f"{it['name']} in {it['in']}": it for it in operation.get("parameters", ())}
    bodies = operation.get("requestBody", {}).get("content", {})
    body = bodies.get("application/json", {}).get("schema", {})
    return {
        "parameters": list(parameters),
        "required": [name for name, it in parameters.items() if it.get("required")],
        "accepts": list(bodies),
        # A body of several forms is a job file, which is described under "files".
        "body": {} if "anyOf" in body else fields_of(body, openapi),
        "answers": {
            status: _describe_answer(answer, openapi)
            for status, answer in operation["responses"].items()
            if status.startswith("2")
        },
    }


def _describe_answer(answer, openapi):
    content = answer.get("content", {})
    schema = content.get("application/json", {}).get("schema", {})
    return {
        "types": list(content),
        "headers": list(answer.get("headers", ())),
        "body": fields_of(schema, openapi, is_input=False),
    }


def fields_of(schema, document, *, is_input=True):
    """Flatten a JSON Schema into the fields and enum values at each path, such as `.driver.gpu`.

    Paths are used in place of the names of the schema's definitions, which no user writes.
    """
    found = {}

    def add(path, key, items):
        if items := [it for it in items if it is not None]:
            listed = found.setdefault(path or ".", {}).setdefault(key, [])
            listed += [it for it in items if it not in listed]

    def visit(part, path):
        if not isinstance(part, dict):
            return
        if reference := part.get("$ref"):
            if not KUBERNETES_TYPE.fullmatch(reference.rpartition("/")[2]):
                visit(_resolve(reference, document), path)
            return
        add(path, "fields", part.get("properties", ()))
        add(path, "values", part.get("enum", ()))
        add(path, "required", part.get("required", ()) if is_input else ())
        for name, inner in part.get("properties", {}).items():
            visit(inner, f"{path}.{name}")
        visit(part.get("items"), f"{path}[]")
        visit(part.get("additionalProperties"), f"{path}.*")
        for inner in (*part.get("anyOf", ()), *part.get("allOf", ()), part.get("then")):
            visit(inner, path)

    visit(schema, "")
    return found


def _resolve(reference, document):
    for step in reference.split("/")[1:]:
        document = document[step]
    return document


def _describe_metrics(text):
    return {
        family.name: {
            "type": family.type,
            "labels": sorted({label for sample in family.samples for label in sample.labels}),
        }
        for family in text_string_to_metric_families(text)
        if family.name.startswith("berth_") and not family.name.endswith("_created")
    }
