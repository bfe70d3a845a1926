"""Decides which waiting jobs launch now, and where, for the live scheduler and for replay."""

from simulator.admission.jobs import Decision, Live, QueueRules, Waiting
from simulator.admission.ledger import Ledger, prepare
from simulator.admission.member import Member
from simulator.admission.policy import decide, decide_among
from simulator.admission.shares import exceeds_limits

__all__ = [
    "Decision",
    "Ledger",
    "Live",
    "Member",
    "QueueRules",
    "Waiting",
    "decide",
    "decide_among",
    "exceeds_limits",
    "prepare",
]
