"""Resolves the paths on a command line, which start from the working directory."""

from __future__ import annotations

import glob
import os
from urllib.parse import unquote, urlsplit

from orchestrator.spec.job import Deps, has_wildcard, is_shipped
from orchestrator.spec.spark_conf import DEPS_BY_KEY, TEMPLATE_FILE_KEYS

KEYTAB = "spark.kerberos.keytab"


def resolve_path(location: str) -> str:
    """Make a local path or a `file:` URL an absolute path. Other URLs stay as they are."""
    if not (location and is_shipped(location)):
        return location
    if location.lower().startswith("file:"):
        url = urlsplit(location.replace("?", "%3F"))
        location = unquote(url.path) + (f"#{url.fragment}" if url.fragment else "")
    return os.path.abspath(os.path.expanduser(location))  # noqa: PTH100, PTH111 (these never raise)


def resolve_list(name: str, text: str) -> list[str]:
    """Split the value of a flag such as `--jars`. `name` is the list's name in `deps`."""
    items = [item for item in map(str.strip, text.split(",")) if item]
    return list(map(_resolve_dependency, items)) if name in Deps.FILE_LISTS else items


def resolve_conf_value(key: str, value: str) -> str:
    """Resolve the paths in a value, if its key is one that names local files."""
    if key in DEPS_BY_KEY:
        return ",".join(resolve_list(DEPS_BY_KEY[key], value))
    return resolve_path(value) if key in (*TEMPLATE_FILE_KEYS, KEYTAB) else value


def _resolve_dependency(item: str) -> str:
    """Resolve a path, but leave a pattern for packing to expand."""
    location, cwd = resolve_path(item), os.getcwd()  # noqa: PTH109
    is_file = os.path.exists(location.partition("#")[0])  # noqa: PTH110
    if has_wildcard(item) and location.startswith(cwd) and not is_file:
        return glob.escape(cwd) + location.removeprefix(cwd)  # Its own name is no pattern.
    return location
