"""The frozen models of jobs and configs, and what makes them from the files that users write.

`read/` reads whole files, `parsers/` parses single fields, and `schema/` describes both to editors.
"""

from orchestrator.spec.config import Config
from orchestrator.spec.job import Job
from orchestrator.spec.read.config import read_config
from orchestrator.spec.read.job import read_jobs

__all__ = ["Config", "Job", "read_config", "read_jobs"]
