"""The S3-compatible buckets that the config names. Berth reaches no others."""

from orchestrator.buckets.objects import Buckets

__all__ = ["Buckets"]
