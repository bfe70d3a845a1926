"""The ports that Spark listens on."""

from __future__ import annotations

import re

from orchestrator.plan.model import Plan
from orchestrator.plan.sizing import release
from orchestrator.spec.fields import RoleName


def ports(plan: Plan, role: RoleName) -> dict[str, int]:
    """Return the ports that Spark declares on the role's container, by name."""

    def port(default: int, *keys: str) -> int:
        given = next((plan.conf[key] for key in keys if key in plan.conf), "")
        return int(given) if re.fullmatch("[0-9]{1,5}", given) else default

    found = {"blockmanager": port(7079, "spark.blockManager.port")}
    if role == "driver":
        found = {
            "driver-rpc-port": port(7078, "spark.driver.port"),
            "blockmanager": port(found["blockmanager"], "spark.driver.blockManager.port"),
            "spark-ui": port(4040, "spark.ui.port"),
        }
        if release(plan.spark_version) >= (4, 1):
            found["spark-connect"] = port(15002, "spark.connect.grpc.binding.port")
    return {name: number for name, number in found.items() if number}  # 0 is any free port.
