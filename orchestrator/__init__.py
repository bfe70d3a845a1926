"""Berth runs Spark jobs on Kubernetes, or on a laptop, and never leaves one in limbo.

The names here, and those of `orchestrator.check`, are the package's public interface. They are
listed in `docs/python.md`. Every command imports this module, so all but the errors are loaded on
first use: `berth --help` does not wait for aiohttp or pydantic.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from orchestrator.errors import (
    BerthError,
    Conflict,
    Fault,
    Forbidden,
    InvalidInput,
    NotFound,
    Reason,
    TooLarge,
    TooMany,
    Unavailable,
)

__all__ = [
    "Action",
    "Advice",
    "AttemptStatus",
    "Backfill",
    "BerthError",
    "BlockingClient",
    "Client",
    "ClusterStatus",
    "Config",
    "ConfigFile",
    "Conflict",
    "Event",
    "ExecutorStatus",
    "Executors",
    "Fault",
    "Floor",
    "Forbidden",
    "InvalidInput",
    "Job",
    "JobFile",
    "JobStatus",
    "Links",
    "NotFound",
    "OutOfMemory",
    "PodSize",
    "QueueStatus",
    "Reason",
    "RoleAdvice",
    "RoleUsage",
    "ScheduleStatus",
    "Sizing",
    "Slot",
    "State",
    "TooLarge",
    "TooMany",
    "UiLink",
    "Unavailable",
    "Usage",
    "UsageReport",
    "UsageTotal",
    "Used",
    "read_config",
    "read_jobs",
]

if TYPE_CHECKING:
    from orchestrator.client import BlockingClient, Client
    from orchestrator.schedule_status import Backfill, ScheduleStatus, Slot
    from orchestrator.spec import Config, Job
    from orchestrator.spec.read.config import ConfigFile, read_config
    from orchestrator.spec.read.job import JobFile, read_jobs
    from orchestrator.status import (
        Action,
        AttemptStatus,
        ClusterStatus,
        Event,
        Executors,
        ExecutorStatus,
        JobStatus,
        Links,
        QueueStatus,
        State,
        UiLink,
    )
    from orchestrator.usage import (
        Advice,
        Floor,
        OutOfMemory,
        PodSize,
        RoleAdvice,
        RoleUsage,
        Sizing,
        Usage,
        UsageReport,
        UsageTotal,
        Used,
    )
else:  # A type checker that saw `__getattr__` would accept any misspelt name.
    _NAMES_BY_MODULE = {
        "client": ("BlockingClient", "Client"),
        "schedule_status": ("Backfill", "ScheduleStatus", "Slot"),
        "spec": ("Config", "Job"),
        "spec.read.config": ("ConfigFile", "read_config"),
        "spec.read.job": ("JobFile", "read_jobs"),
        "status": (
            "Action",
            "AttemptStatus",
            "ClusterStatus",
            "Event",
            "ExecutorStatus",
            "Executors",
            "JobStatus",
            "Links",
            "QueueStatus",
            "State",
            "UiLink",
        ),
        "usage": (
            *("Usage", "RoleUsage", "PodSize", "Used", "UsageReport", "UsageTotal"),
            *("Advice", "RoleAdvice", "Sizing", "Floor", "OutOfMemory"),
        ),
    }

    def __getattr__(name):
        for module, names in _NAMES_BY_MODULE.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return sorted({*globals(), *__all__})
