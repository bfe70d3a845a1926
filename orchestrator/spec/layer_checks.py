"""The earlier import path of two names that are now in `spark_conf.py`."""

from orchestrator.spec.spark_conf import BACKEND_KEYS as BERTHS_KEYS
from orchestrator.spec.spark_conf import field_value

__all__ = ["BERTHS_KEYS", "field_value"]
