"""`berth completion`: prints a shell's completion script."""

from __future__ import annotations

from typing import Literal

from orchestrator.cli.program import app


def completion(shell: Literal["bash", "zsh", "fish"]) -> int:
    print(script := app.generate_completion(shell=shell))
    if shell == "zsh":  # Without `compdef`, the script works from $fpath but not with `source`.
        function = next(word for word in script.split() if word.endswith("()"))
        print(f"compdef {function.removesuffix('()')} berth")
    return 0
