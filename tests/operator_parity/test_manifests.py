"""The manifests cover the CRD, and the recording is of them."""

import pyspark

from tests.operator_parity import recording
from tests.operator_parity.manifests import generate
from tests.support import crds
from tests.support.shared import needs_upstream

# Fields of Kubernetes's own types, which need only have some value.
KUBERNETES_TYPES = {
    *("affinity", "dnsConfig", "env", "envFrom", "hostAliases", "initContainers", "lifecycle"),
    *("podSecurityContext", "securityContext", "sidecars", "template", "tolerations"),
    *("volumeMounts", "volumes"),
}
NOT_COVERED = {
    "mode=client": "The driver would run in the operator's own pod, so there is none to compare.",
    "pythonVersion=2": "No Spark that Berth supports runs Python 2.",
}


def uncovered(schema, values, path=""):
    """Yield each field under the schema that no value sets, and each choice that none makes."""
    yield from (f"{path}={each}" for each in schema.get("enum", ()) if each not in values)
    if not values:
        yield path
    elif path.rpartition(".")[2] in KUBERNETES_TYPES:
        return
    elif "items" in schema:
        yield from uncovered(schema["items"], [item for each in values for item in each], path)
    elif isinstance(entry := schema.get("additionalProperties"), dict):
        yield from uncovered(entry, [item for each in values for item in each.values()], path)
    else:
        for name, field in schema.get("properties", {}).items():
            given = [each[name] for each in values if name in each]
            yield from uncovered(field, given, f"{path}.{name}".lstrip("."))


@needs_upstream
def test_the_manifests_set_every_field_of_the_crd():
    (version,) = crds.current()["spec"]["versions"]
    schema = version["schema"]["openAPIV3Schema"]["properties"]["spec"]
    specs = [each["spec"] for each in generate().values()]
    assert set(uncovered(schema, specs)) == NOT_COVERED.keys()
    assert "executor.gpu" in set(uncovered(schema, specs[-1:]))


def test_the_recording_is_of_these_manifests_and_this_spark():
    manifests, outcomes = recording.read()
    again = "Record again, as docs/manifests.md says."
    assert manifests == generate(), again
    versions = {it["driver"]["metadata"]["labels"]["spark-version"] for it in outcomes.values()}
    assert versions == {pyspark.__version__}, again
