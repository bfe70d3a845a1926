"""Takes jobs off the queue, launches them, and turns what backends observe into states."""

from orchestrator.scheduler.scheduler import Scheduler

__all__ = ["Scheduler"]
