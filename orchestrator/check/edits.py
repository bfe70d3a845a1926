"""Edits to a job or a config, and the text that tells users how to make them in their files."""

import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import yaml

from orchestrator.errors import Fault, FieldPath
from orchestrator.spec import Job
from orchestrator.spec.fields import Json
from orchestrator.spec.merging import copy_json
from orchestrator.spec.pod_settings import SPARK_CONTAINERS
from orchestrator.spec.read.flyte import as_flyte_fault
from orchestrator.spec.read.manifest_paths import manifest_paths

FileKind = Literal["job", "config"]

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


def apply_edits(edits: Iterable[Edit], file: FileKind, document: Json) -> Json:
    """Make the edits to one of the files in place, and return its document."""
    for edit in edits:
        if edit.file == file:
            _put(document, edit.path, edit.value)
    return document


def format_edits(edits: Sequence[Edit], job: Job) -> str:
    """Say what to remove, and give YAML for what to set, in the format of the user's files.

    `job` is the job before the edits.
    """
    lines = []
    snippets: Mapping[FileKind, Json] = {"job": {}, "config": {}}
    latest = {(each.file, each.path): each for each in edits}.values()
    for edit in (each for it in latest for each in _as_written(it, job)):
        file, path, value = edit.file, edit.path, edit.value
        if value is None:
            lines.append(f"In the {file}, remove `{path[-1]}` from `{dotted(path[:-1])}`.")
        elif path[-1] in _CONTAINER_LISTS and not _can_quote_whole(edit):
            quoted = [{key: it[key] for key in it if key in _QUOTED_FIELDS} for it in value]
            lines.append(
                f"In the {file}, merge this into `{dotted(path)}` by name, and keep the "
                f"containers' other fields:\n{_as_yaml(quoted)}"
            )
        else:
            _put(snippets[file], path, value)
    for file, snippet in snippets.items():
        if snippet:
            lines.append(f"In the {file}, set:\n{_as_yaml(snippet)}")
    return "\n".join(lines)


def path_as_written(file: FileKind, path: FieldPath, job: Job) -> FieldPath:
    """Return where a field is in the user's file, which may be a SparkApplication or Flyte's."""
    if file == "config":
        return as_flyte_fault(Fault(path, "", "")).path
    return path if job.written_as == "Job" else manifest_paths(job, path)[0]


def _as_written(edit: Edit, job: Job) -> Iterator[Edit]:
    """Yield the edits to the user's file that have the effect of one edit to the job or config."""
    if edit.file == "config" or job.written_as == "Job":
        yield replace(edit, path=path_as_written(edit.file, edit.path, job))
    elif edit.path[-1] in _CONTAINER_LISTS:
        by_path: dict[FieldPath, list[Json]] = {}
        for each in edit.value:
            if each["name"] not in SPARK_CONTAINERS:
                path = manifest_paths(job, (*edit.path, each["name"]))[0][:-1]
                by_path.setdefault(path, []).append(each)
        yield from (Edit("job", path, containers) for path, containers in by_path.items())
    else:
        first, *others = manifest_paths(job, edit.path)
        yield replace(edit, path=first)
        # A role's field replaces its template's value, but their affinities are joined.
        if edit.value is None or "affinity" in edit.path:
            yield from (Edit("job", path, None) for path in others)


def _can_quote_whole(containers: Edit) -> bool:
    # A SparkApplication's template also lists Spark's own container, which the edit leaves out.
    is_part = "template" in containers.path
    return not is_part and all(each.keys() <= _QUOTED_FIELDS for each in containers.value)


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
