"""Declares `berth completion`."""

from __future__ import annotations

from typing import Literal

from orchestrator.cli.program import SETUP, app


@app.command(group=SETUP, sort_key=5)
def completion(shell: Literal["bash", "zsh", "fish"], /) -> int:
    """Print a script that completes commands and flags in a shell.

    Example: `source <(berth completion bash)`
    """
    from orchestrator.cli.handlers import completion as handler

    return handler.completion(shell)
