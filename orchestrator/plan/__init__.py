"""Pure: a config, a job and an attempt give a plan that shares nothing mutable with them."""

from orchestrator.plan.explain import Origin, explain
from orchestrator.plan.model import Attempt, Plan, RolePlan
from orchestrator.plan.planner import make_plan
from orchestrator.plan.pods import predict_pod

__all__ = ["Attempt", "Origin", "Plan", "RolePlan", "explain", "make_plan", "predict_pod"]
