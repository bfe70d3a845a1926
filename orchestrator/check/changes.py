"""Changes to a job or a config, and how to tell the user to make them in their own file."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import yaml

from orchestrator.errors import Fault, FieldPath
from orchestrator.spec import Job
from orchestrator.spec.fields import ROLES, Json
from orchestrator.spec.merging import fresh
from orchestrator.spec.pod_settings import SPARK_CONTAINERS
from orchestrator.spec.read.flyte import in_flyte_terms

File = Literal["job", "config"]

# The parts of a pod's spec for which a SparkApplication's role has a field.
_MANIFEST_FIELDS = {
    "containers": "sidecars",
    "securityContext": "podSecurityContext",
    **{n: n for n in ("affinity", "hostNetwork", "initContainers", "nodeSelector", "tolerations")},
}


@dataclass(frozen=True)
class Change:
    """Lists are set whole, so a path holds only keys, and a snippet can be pasted over the old."""

    file: File
    path: FieldPath
    value: Any  # None removes the field.


def apply(changes: Iterable[Change], documents: dict[File, Json]) -> dict[File, Json]:
    """Change the documents, which the caller must own."""
    for change in changes:
        _put(documents[change.file], change.path, change.value)
    return documents


def instructions(changes: Sequence[Change], job: Job) -> str:
    """Say what to remove, and give YAML for what to set, in the spelling of the user's files."""
    steps = []
    snippets: Mapping[File, Json] = {"job": {}, "config": {}}
    for change in {(each.file, each.path): each for each in changes}.values():
        path, value = spelt(change.file, change.path, job), change.value
        if path[-1] == "sidecars":
            value = [each for each in value if each["name"] not in SPARK_CONTAINERS]
        if value is not None:
            _put(snippets[change.file], path, value)
        else:
            steps.append(f"In the {change.file}, remove `{path[-1]}` from `{dotted(path[:-1])}`.")
    for file, snippet in snippets.items():
        if snippet:
            text = yaml.safe_dump(snippet, sort_keys=False, width=200)
            steps.append(f"In the {file}, set:\n{textwrap.indent(text, '  ').rstrip()}")
    return "\n".join(steps)


def spelt(file: File, path: FieldPath, job: Job) -> FieldPath:
    """The path that a field of Berth's has in a SparkApplication, or in Flyte's block."""
    if file == "config":
        return in_flyte_terms(Fault(path, "", "")).path
    if job.written_as == "Job":
        return path
    match path:
        case (role, "podTemplate", "spec", str(field), *rest) if role in ROLES:
            place = (_MANIFEST_FIELDS[field],) if field in _MANIFEST_FIELDS else None
            return ("spec", role, *(place or ("template", "spec", field)), *rest)
        case ("podTemplate", "spec", *rest):
            return ("spec", *rest)
    return ("spec", *path)


def dotted(path: FieldPath) -> str:
    return ".".join(map(str, path))


def _put(document: Any, path: FieldPath, value: Any) -> None:
    for key in path[:-1]:
        document = document.setdefault(key, {})
    if value is None:
        document.pop(path[-1], None)
    else:
        document[path[-1]] = fresh(value)
