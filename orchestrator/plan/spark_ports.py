"""The ports that Spark declares on its container."""

from __future__ import annotations

import re
from collections.abc import Mapping

from orchestrator.plan.sizing import release
from orchestrator.spec.fields import RoleName

# By the name of a driver's port, the conf keys that set it, the strongest first.
PORT_KEYS = {
    "driver-rpc-port": ("spark.driver.port",),
    "blockmanager": ("spark.driver.blockManager.port", "spark.blockManager.port"),
    "spark-ui": ("spark.ui.port",),
    "spark-connect": ("spark.connect.grpc.binding.port",),
}
_DEFAULTS = {
    "driver-rpc-port": 7078,
    "blockmanager": 7079,
    "spark-ui": 4040,
    "spark-connect": 15002,
}


def declared_ports(role: RoleName, conf: Mapping[str, str], version: str) -> dict[str, int]:
    """Return the role's ports by name."""
    keys = dict(PORT_KEYS) if role == "driver" else {"blockmanager": ("spark.blockManager.port",)}
    if release(version) < (4, 1):
        keys.pop("spark-connect", None)
    found = {name: _port(name, each, conf) for name, each in keys.items()}
    return {name: number for name, number in found.items() if number}  # 0 is any free port.


def is_ui_enabled(conf: Mapping[str, str]) -> bool:
    return conf.get("spark.ui.enabled", "").strip().lower() != "false"


def ui_port(conf: Mapping[str, str]) -> int | None:
    """Return the port of the driver's UI, or None if that is off or takes any free port."""
    return (_port("spark-ui", PORT_KEYS["spark-ui"], conf) or None) if is_ui_enabled(conf) else None


def service_ports(conf: Mapping[str, str], version: str) -> dict[str, int]:
    """Return the ports that the driver listens on, which the executors' key does not move."""
    own = {key: value for key, value in conf.items() if key != "spark.blockManager.port"}
    return declared_ports("driver", own, version)


def _port(name: str, keys: tuple[str, ...], conf: Mapping[str, str]) -> int:
    for key in keys:
        if key in conf and re.fullmatch("[0-9]{1,5}", conf[key]):
            return int(conf[key])
    return _DEFAULTS[name]
