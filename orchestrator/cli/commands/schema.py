"""Declares `berth schema`."""

from __future__ import annotations

from typing import Literal

from orchestrator.cli.program import SETUP, app


@app.command(group=SETUP, sort_key=4)
def schema(kind: Literal["job", "config"], /) -> int:
    """Print the JSON Schema of a job or config file, for an editor.

    Example: `berth schema job > job.schema.json`
    """
    from orchestrator.cli.handlers import schema as handler

    return handler.schema(kind)
