"""Parsers of the names and paths that a pod refers to."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Callable

from orchestrator.spec.parsers import values
from orchestrator.spec.spark_conf import EXECUTOR_ID, ON_DEMAND

_PART = r"[a-z0-9]+(?:-+[a-z0-9]+)*"
SUBDOMAIN = rf"{_PART}(?:\.{_PART})*"
# A registry, a path in lower case, a tag and a digest.
IMAGE = re.compile(r"(?:[\w.:\[\]-]+/)?[a-z0-9][a-z0-9._/-]*(?::\w[\w.-]*)?(?:@[\w+.-]+:\w+)?")

object_name = values.matching(
    rf"(?=.{{1,253}}\Z){SUBDOMAIN}",
    "a name that a Kubernetes object can have",
    "Use lower-case letters and digits, with inner dashes and dots.",
)
data_key = values.matching(
    r"(?!\.\Z|\.\.)[-._a-zA-Z0-9]{1,253}",
    "a key that a Secret or a ConfigMap can have",
    "Use letters, digits and `-_.`.",
)
port_name = values.matching(
    r"(?=.{1,15}\Z)(?=.*[a-z])[a-z0-9]+(?:-[a-z0-9]+)*",
    "a port's name",
    "Use up to 15 lower-case letters, digits and single inner dashes.",
)
_NO_STEP_UP = r"(?!(?:.*/)?\.\.(?:/|\Z))"
relative_path = values.matching(
    rf"{_NO_STEP_UP}[^/].*", "a path within the volume", "Write it with no `..` and no leading `/`."
)
host_path = values.matching(f"{_NO_STEP_UP}.+", "a path on the node", "Write it with no `..`.")
absolute_path = values.matching("/.*", "an absolute path", "Start it with `/`.")
not_empty = values.matching(r"(?s).+", "a value", "Give one.")
medium = values.matching(
    "|Memory|HugePages(?:-.+)?", "a medium", "Write `Memory`, or leave it out for the node's disk."
)


def exactly(*choices: str) -> Callable[[str], str]:
    """Return a parser of one of Kubernetes's own words, in which letter case matters."""
    listed = ", ".join(filter(None, choices))
    return values.matching("|".join(choices), "allowed here", f"Use one of: {listed}.")


host_path_type = exactly(
    *("", "Directory", "DirectoryOrCreate", "File", "FileOrCreate"),
    *("Socket", "CharDevice", "BlockDevice"),
)


def claim_name(value: str) -> None:
    """Check a claim's name, apart from the words that Spark replaces."""
    if ON_DEMAND in value or EXECUTOR_ID in value:
        value = value.replace(ON_DEMAND, "x").replace(EXECUTOR_ID, "1")
    object_name(value)


def ip_address(value: str) -> None:
    try:
        ipaddress.ip_address(value)
    except ValueError:
        raise values.not_a(value, "an IP address", "Write it as 10.0.0.1.") from None
