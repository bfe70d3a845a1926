"""Edits to a job or a config, and the text that tells users how to make them in their files."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import yaml

from orchestrator.errors import Fault, FieldPath
from orchestrator.spec import Job
from orchestrator.spec.fields import ROLES, Json
from orchestrator.spec.merging import copy_json
from orchestrator.spec.pod_settings import SPARK_CONTAINERS
from orchestrator.spec.read.flyte import as_flyte_fault

FileKind = Literal["job", "config"]

# The parts of a pod's spec for which a SparkApplication's role has a field.
_MANIFEST_FIELDS = {
    "containers": "sidecars",
    "securityContext": "podSecurityContext",
    **{n: n for n in ("affinity", "hostNetwork", "initContainers", "nodeSelector", "tolerations")},
}
_CONTAINER_LISTS = ("containers", "initContainers", "sidecars")
# Anyone may read a job's remedy, so it leaves out the rest of a container, such as `env` or `args`.
_QUOTED_FIELDS = frozenset({"name", "image", "resources", "securityContext"})


@dataclass(frozen=True)
class Edit:
    """Sets or removes one field.

    A list is always set whole, so that the user can paste the new one over the old. The path
    therefore holds keys only, and no index.
    """

    file: FileKind
    path: FieldPath
    value: Any  # None removes the field.


def apply_edits(edits: Iterable[Edit], documents: dict[FileKind, Json]) -> dict[FileKind, Json]:
    """Make the edits in place, and return the documents."""
    for edit in edits:
        _put(documents[edit.file], edit.path, edit.value)
    return documents


def format_edits(edits: Sequence[Edit], job: Job) -> str:
    """Say what to remove, and give YAML for what to set, in the format of the user's files."""
    lines = []
    snippets: Mapping[FileKind, Json] = {"job": {}, "config": {}}
    for edit in {(each.file, each.path): each for each in edits}.values():
        path, value = path_as_written(edit.file, edit.path, job), edit.value
        if path[-1] == "sidecars":
            value = [each for each in value if each["name"] not in SPARK_CONTAINERS]
        if path[-1] in _CONTAINER_LISTS and any(each.keys() - _QUOTED_FIELDS for each in value):
            quoted = [{key: it[key] for key in it if key in _QUOTED_FIELDS} for it in value]
            lines.append(
                f"In the {edit.file}, merge this into `{dotted(path)}` by name, and keep the "
                f"containers' other fields:\n{_as_yaml(quoted)}"
            )
        elif value is not None:
            _put(snippets[edit.file], path, value)
        else:
            lines.append(f"In the {edit.file}, remove `{path[-1]}` from `{dotted(path[:-1])}`.")
    for file, snippet in snippets.items():
        if snippet:
            lines.append(f"In the {file}, set:\n{_as_yaml(snippet)}")
    return "\n".join(lines)


def path_as_written(file: FileKind, path: FieldPath, job: Job) -> FieldPath:
    """Return where a field is in the user's file, which may be a SparkApplication or Flyte's."""
    if file == "config":
        return as_flyte_fault(Fault(path, "", "")).path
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


def _as_yaml(snippet: Any) -> str:
    return textwrap.indent(yaml.safe_dump(snippet, sort_keys=False, width=200), "  ").rstrip()


def _put(document: Any, path: FieldPath, value: Any) -> None:
    for key in path[:-1]:
        document = document.setdefault(key, {})
    if value is None:
        document.pop(path[-1], None)
    else:
        document[path[-1]] = copy_json(value)
