"""The S3-compatible buckets that the config names. Berth reaches no others."""

from orchestrator.buckets.objects import Buckets
from orchestrator.buckets.patterns import expand_patterns

__all__ = ["Buckets", "expand_patterns"]
