"""Accepts a job: reads it, proves that it can be planned and run, and puts it on disk."""

from orchestrator.intake.intake import Accepted, Intake
from orchestrator.intake.reading import read_body

__all__ = ["Accepted", "Intake", "read_body"]
