"""Resolves the paths on a command line, which start from the working directory."""

from __future__ import annotations

import glob
import os
import re
from urllib.parse import unquote, urlsplit

from orchestrator.spec.job import Deps, is_shipped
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
    return [it for item in items for it in _expand(item)] if name in Deps.FILE_LISTS else items


def resolve_conf_value(key: str, value: str) -> str:
    """Resolve the paths in a value, if its key is one that names local files."""
    if key in DEPS_BY_KEY:
        return ",".join(resolve_list(DEPS_BY_KEY[key], value))
    return resolve_path(value) if key in (*TEMPLATE_FILE_KEYS, KEYTAB) else value


def _expand(item: str) -> list[str]:
    """Return the files that a local pattern matches. If none does, packing names the pattern."""
    if not is_shipped(item):
        return [item]
    pattern, mark, alias = resolve_path(item).partition("#")
    if re.search(r"[*?[]", pattern) and not os.path.exists(pattern):  # noqa: PTH110
        # The working directory's own name is no pattern.
        cwd = os.getcwd()  # noqa: PTH109
        escaped = glob.escape(cwd) + pattern[len(cwd) :] if pattern.startswith(cwd) else pattern
        if files := sorted(filter(os.path.isfile, glob.glob(escaped))):  # noqa: PTH207
            return [f"{file}{mark}{alias}" for file in files]
    return [f"{pattern}{mark}{alias}"]
