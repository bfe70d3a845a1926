"""Replays a workload in virtual time, through the admission policy that runs live."""

from simulator.replay.engine import replay
from simulator.replay.results import (
    OUTCOMES,
    Change,
    JobResult,
    Level,
    NodeResult,
    NodeUsage,
    Phase,
    Result,
)
from simulator.replay.scenario import Blueprint, NodeLoss, Settings, Submission
from simulator.rules.retries import RetryRules

__all__ = [
    "OUTCOMES",
    "Blueprint",
    "Change",
    "JobResult",
    "Level",
    "NodeLoss",
    "NodeResult",
    "NodeUsage",
    "Phase",
    "Result",
    "RetryRules",
    "Settings",
    "Submission",
    "replay",
]
