"""Frozen jobs and configs, and the readers that make them from what users write."""

from orchestrator.spec.config import Config
from orchestrator.spec.config_reader import read_config
from orchestrator.spec.job import Job
from orchestrator.spec.job_reader import read_jobs

__all__ = ["Config", "Job", "read_config", "read_jobs"]
