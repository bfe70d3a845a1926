"""Frozen jobs and configs, and the readers that make them from what users write."""

from orchestrator.spec.config import Config
from orchestrator.spec.job import Job
from orchestrator.spec.read.config import read_config
from orchestrator.spec.read.job import read_jobs

__all__ = ["Config", "Job", "read_config", "read_jobs"]
