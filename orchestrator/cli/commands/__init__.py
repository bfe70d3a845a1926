"""The commands and their flags. Each loads its own code only when it runs, so help is instant."""

from orchestrator.cli.commands import jobs, planning, setup
from orchestrator.cli.commands.program import app

__all__ = ["app", "jobs", "planning", "setup"]
