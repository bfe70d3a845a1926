"""Runs a plan with the real `spark-submit` on this machine."""

from orchestrator.backends.local.backend import LocalBackend

__all__ = ["LocalBackend"]
