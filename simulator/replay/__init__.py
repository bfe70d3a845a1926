"""Replays a workload in virtual time, through the admission policy that runs live."""

from simulator.replay.engine import replay, replay_among
from simulator.replay.results import (
    OUTCOMES,
    Change,
    Dispatch,
    JobResult,
    Level,
    NodeResult,
    NodeUsage,
    Phase,
    Result,
)
from simulator.replay.scenario import (
    Blueprint,
    NamedCluster,
    NodeLoss,
    Settings,
    Submission,
    Variant,
)
from simulator.rules.retries import RetryRules

__all__ = [
    "OUTCOMES",
    "Blueprint",
    "Change",
    "Dispatch",
    "JobResult",
    "Level",
    "NamedCluster",
    "NodeLoss",
    "NodeResult",
    "NodeUsage",
    "Phase",
    "Result",
    "RetryRules",
    "Settings",
    "Submission",
    "Variant",
    "replay",
    "replay_among",
]
