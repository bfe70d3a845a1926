"""A manifest's two outcomes side by side, and the means to edit them."""

import re
from dataclasses import dataclass

from tests.operator_parity.manifests import ROLES
from tests.operator_parity.role_fields import APP_NAME

# The labels and conf keys that hold the application's name, and not an object's.
_APP_NAMES = (APP_NAME, "spark-app-name", "spark.app.name", "spark.metrics.namespace")


@dataclass
class Pair:
    """What the two outcomes mean. `attempt` is Berth's name for the run."""

    manifest: dict
    attempt: str
    operators: dict
    berths: dict

    @property
    def name(self):
        return self.manifest["metadata"]["name"]

    @property
    def both(self):
        return self.operators, self.berths

    def pods(self):
        """Return the operator's pod and Berth's, for each role."""
        return [(self.operators[role], self.berths[role]) for role in ROLES]


def rewrite(value, change, is_app_name=False):
    """Apply `change` to each text, and tell it which texts hold the application's name."""
    if isinstance(value, dict):
        is_rule = value.get("key") in _APP_NAMES
        return {
            change(key, False): rewrite(
                each, change, key.endswith(_APP_NAMES) or (is_rule and key == "values")
            )
            for key, each in value.items()
        }
    if isinstance(value, list):
        return [rewrite(each, change, is_app_name) for each in value]
    return change(value, is_app_name) if isinstance(value, str) else value


def everything_in(outcome):
    return [*(outcome[role] for role in ROLES), *outcome.get("objects", {}).values()]


def spark_of(pod):
    (found,) = [it for it in pod["spec"]["containers"].values() if "SPARK_LOCAL_DIRS" in it["env"]]
    return found


def drop(mapping, pattern):
    for key in [key for key in mapping if re.fullmatch(pattern, key)]:
        del mapping[key]


def drop_labels(objects, pattern):
    for each in objects:
        drop(each["metadata"].get("labels", {}), pattern)
