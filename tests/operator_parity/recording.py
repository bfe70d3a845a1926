"""The real operator's pods and objects for each manifest, as they are stored."""

import gzip
import hashlib
import json
import re

import yaml

from tests.support.shared import ROOT

FILE = ROOT / "tests" / "data" / "operator-pods.jsonl.gz"
_SERVERS_OWN = ("creationTimestamp", "generation", "managedFields", "resourceVersion", "uid")
_UUID = "[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_LONGEST_TEXT = 1000


def read(file=FILE):
    """Return the manifests that were recorded, and their outcomes, both by name."""
    lines = [json.loads(line) for line in gzip.decompress(file.read_bytes()).splitlines()]
    return tuple({it["name"]: it[part] for it in lines} for part in ("manifest", "outcome"))


def write(file, manifests, outcomes):
    lines = ({"name": n, "manifest": manifests[n], "outcome": outcomes[n]} for n in manifests)
    text = "".join(json.dumps(line, sort_keys=True) + "\n" for line in lines)
    file.write_bytes(gzip.compress(text.encode(), mtime=0))


def repeatable(outcome):
    """Return the outcome without what changes from one run to the next."""
    app_id = outcome["driver"]["metadata"]["labels"]["spark-app-selector"]
    text = json.dumps(outcome).replace(app_id, "spark-app-id")
    text = re.sub(r"\b[0-9a-f]{16}\b", "random", re.sub(_UUID, "uuid", text))
    outcome = json.loads(re.sub(r"127\.0\.0\.1:\d+", "api-server", text))
    if "spark.app.submitTime" in outcome.get("conf", {}):
        outcome["conf"]["spark.app.submitTime"] = "0"
    for each in (outcome["driver"], outcome["executor"], *outcome.get("objects", ())):
        each.pop("status", None)
        each["metadata"] = {k: v for k, v in each["metadata"].items() if k not in _SERVERS_OWN}
        if each["kind"] == "Service":
            _drop_allocations(each["spec"])
        if each["kind"] == "ConfigMap":
            each["data"] = {key: _short(key, text) for key, text in each.get("data", {}).items()}
    outcome.get("objects", []).sort(key=lambda it: (it["kind"], it["metadata"]["name"]))
    return outcome


def _drop_allocations(service):
    del service["clusterIPs"]
    if service["clusterIP"] != "None":
        del service["clusterIP"]
    for port in service["ports"]:
        port.pop("nodePort", None)


def _short(key, text):
    if key in ("spark.properties", "podspec-configmap-key"):
        return ""  # The outcome's conf and executor are made of these.
    if key.endswith(".yaml"):
        text = json.dumps(yaml.safe_load(text), sort_keys=True)
    return text if len(text) <= _LONGEST_TEXT else hashlib.sha256(text.encode()).hexdigest()
