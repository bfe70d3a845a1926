"""`berth schema`: prints the JSON Schema of a job file or a config file."""

from __future__ import annotations

import json
from typing import Literal

from orchestrator.spec.schema.json_schema import json_schema


def schema(kind: Literal["job", "config"]) -> int:
    print(json.dumps(json_schema(kind), indent=2))
    return 0
