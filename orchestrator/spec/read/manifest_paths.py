"""Maps a job's scheduling settings back to where a SparkApplication gave them.

A role may give most of them in a field of its own, in its `template`, or in both.
"""

from collections.abc import Iterator

from orchestrator.errors import FieldPath
from orchestrator.spec.fields import ROLES, Json, RoleName
from orchestrator.spec.job import Job
from orchestrator.spec.pod_settings import SPARK_CONTAINERS

# By a part of a pod's spec: the role's field for it, and how many more keys name one setting.
_FIELDS = {
    "affinity": ("affinity", 2),
    "containers": ("sidecars", 1),
    "hostNetwork": ("hostNetwork", 0),
    "initContainers": ("initContainers", 1),
    "nodeSelector": ("nodeSelector", 1),
    "priorityClassName": ("priorityClassName", 0),
    "securityContext": ("podSecurityContext", 1),
    "tolerations": ("tolerations", 0),
}


def template_paths(role: RoleName, fields: Json, template: Json) -> Iterator[str]:
    """Yield one role's part of `Job.written_in`."""
    spec = template.get("spec", {})
    for part in filter(spec.__contains__, _FIELDS):
        field, depth = _FIELDS[part]
        in_field = set(_settings(fields.get(field), depth))
        for keys in _settings(spec[part], depth):
            yield ".".join((role, "template", "spec", part, *keys))
            if keys in in_field:
                yield ".".join((role, field, *keys))


def manifest_paths(job: Job, path: FieldPath) -> list[FieldPath]:
    """Return where a job's field is written, a role's field first, or else where it would go.

    A container's path ends in its name.
    """
    match path:
        case (role, "podTemplate", "spec", str(part), *keys) if role in ROLES:
            in_template = (role, "template", "spec", part, *keys)
            if part not in _FIELDS:
                return [("spec", *in_template)]
            places = (role, _FIELDS[part][0], *keys), in_template
            written = [it for it in places if ".".join(map(str, it)) in job.written_in]
            return [("spec", *it) for it in written or places[:1]]
        case ("podTemplate", "spec", *keys):
            return [("spec", *keys)]
    return [("spec", *path)]


def _settings(value: object, depth: int) -> Iterator[tuple[str, ...]]:
    """Yield the keys of each setting that is `depth` keys down. Containers go by name."""
    if depth == 0 and value is not None:
        yield ()
    elif isinstance(value, list):
        yield from ((it["name"],) for it in value if it["name"] not in SPARK_CONTAINERS)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from ((key, *keys) for keys in _settings(item, depth - 1))
