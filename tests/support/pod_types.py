"""Derives `orchestrator/spec/pod_types.json` from kubernetes-asyncio's generated models.

Importing those models takes most of a second, which no `berth` command should pay. After an
upgrade, run `python -m tests.support.pod_types`.
"""

import json
import re

from kubernetes_asyncio import client

from tests.support.shared import ROOT

TABLE = ROOT / "orchestrator" / "spec" / "pod_types.json"
# Spark adds its own container, so a template needs none. Berth would drop managed fields anyway.
EXCEPTIONS = {("PodSpec", "containers"): "[Container]", ("ObjectMeta", "managedFields"): None}


def is_required(model, attribute):
    instance = object.__new__(model)
    instance.local_vars_configuration = client.Configuration()
    try:
        setattr(instance, attribute, None)
    except ValueError:
        return True
    return False


def derive():
    table, pending = {}, ["PodTemplateSpec", "Taint"]
    while pending:
        if (kind := pending.pop()) in table:
            continue
        model = getattr(client, f"V1{kind}", None) or getattr(client, f"CoreV1{kind}")
        table[kind] = {}
        for attribute, spelt in model.openapi_types.items():
            name = model.attribute_map[attribute]
            spelt = re.sub(r"dict[(\[]str, (.+)[)\]]", r"{\1}", re.sub("(Core)?V1", "", spelt))
            spelt = spelt.removeprefix("list") + "!" * is_required(model, attribute)
            if spelt := EXCEPTIONS.get((kind, name), spelt):
                table[kind][name] = spelt
                pending += re.findall(r"[A-Z]\w+", spelt)
    return dict(sorted(table.items()))


if __name__ == "__main__":
    rows = (f"{json.dumps(kind)}: {json.dumps(fields)}" for kind, fields in derive().items())
    TABLE.write_text("{\n" + ",\n".join(rows) + "\n}\n")
