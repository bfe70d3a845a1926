"""Decides which waiting jobs launch now, and where, for the live scheduler and for replay."""

from simulator.admission.jobs import Decision, Live, QueueRules, Waiting
from simulator.admission.ledger import Ledger, prepare
from simulator.admission.policy import decide
from simulator.admission.shares import exceeds_limits

__all__ = [
    "Decision",
    "Ledger",
    "Live",
    "QueueRules",
    "Waiting",
    "decide",
    "exceeds_limits",
    "prepare",
]
