"""Writes Kubernetes objects as YAML that kubectl reads back with the same types."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import yaml

from orchestrator.spec.fields import Json


def to_yaml(documents: Sequence[Json]) -> str:
    return yaml.dump_all(documents, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_str(self, data: str) -> yaml.ScalarNode:
        """Quote strings that kubectl, unlike PyYAML, reads as a number or a boolean: `1e3`, `y`."""
        is_ambiguous = re.fullmatch(r"[yYnN]|[-+]?[\d._]+([eE][-+]?\d+)?|0o\d+", data)
        return self.represent_scalar(
            "tag:yaml.org,2002:str", data, style="'" if is_ambiguous else None
        )


_Dumper.add_representer(str, _Dumper.represent_str)
