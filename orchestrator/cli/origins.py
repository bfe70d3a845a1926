"""Formats the values of a plan, each with the layer that gave it."""

from __future__ import annotations

from typing import Any

import orjson

from orchestrator.text_table import table


def origins_table(origins: list[dict[str, Any]]) -> str:
    def text(value: Any) -> str:
        return (
            value
            if isinstance(value, str) and value.isprintable()
            else orjson.dumps(value).decode()
        )

    rows = [(each["source"], f"{each['path']}: {text(each['value'])}") for each in origins]
    return table([("FROM", "VALUE"), *rows])
