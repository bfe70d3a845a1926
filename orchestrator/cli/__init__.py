"""The `berth` command. Results go to stdout, and progress to stderr."""

from orchestrator.cli.main import main

__all__ = ["main"]
