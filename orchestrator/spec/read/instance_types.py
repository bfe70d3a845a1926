"""Reads the file that a config's `instanceTypes` names. It loads numpy, so import it on demand."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import Any

from orchestrator.errors import InvalidInput
from orchestrator.spec.read.documents import parse_documents, read_file
from simulator.autoscaling.karpenter.catalogue import Catalogue

MAX_FILE_BYTES = 16 * 2**20

_FIX = (
    "Give one list, of entries such as `{name: m5.large, capacity: {cpu: 2, memory: 8Gi}, "
    "offerings: [{zone: us-east-1a, capacityType: spot, price: 0.04}]}`."
)


def read_instance_types(path: Path) -> Catalogue:
    """Read a YAML or JSON list of instance types, or raise InvalidInput."""
    documents = parse_documents(read_file(path, MAX_FILE_BYTES), str(path))
    if len(documents) != 1:
        problem = f"This holds {len(documents)} documents." if documents else "This is empty."
        raise InvalidInput.of(problem, _FIX, source=str(path))
    types = documents[0].content
    for entry in _mappings_in(types):
        for offering in _mappings_in(entry.get("offerings")):
            # A document's numbers stay text. What is not a number is refused below, by name.
            with contextlib.suppress(KeyError, TypeError, ValueError):
                offering["price"] = float(offering["price"])
    try:
        return Catalogue.parse(types)
    except ValueError as error:
        problem = f"Berth can't use this: {error}."
        raise InvalidInput.of(problem, _FIX, source=str(path)) from None


def _mappings_in(items: Any) -> list[dict[str, Any]]:
    return [it for it in items if isinstance(it, dict)] if isinstance(items, list) else []
