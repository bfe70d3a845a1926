"""Describes Berth to Airflow, through the package's entry point.

Every Airflow beside which Berth is installed loads this as it starts, even one that is too old for
the operator. So this imports neither, and must never fail.
"""

from __future__ import annotations

import re
from importlib import metadata
from typing import Any

_PACKAGE = "spark-berth"
_OLDEST = 3, 3  # Its triggers are told of a kill, and its tasks can keep state.


def missing_airflow() -> str | None:
    """Say why the operator cannot run with the Airflow that is installed, if it cannot."""
    for package in ("apache-airflow-core", "apache-airflow"):  # Airflow 2 has only the second.
        try:
            version = metadata.version(package)
        except metadata.PackageNotFoundError:
            continue
        if tuple(map(int, re.findall(r"\d+", version)[:2])) >= _OLDEST:
            return None
        found = f"this is {version}"
        break
    else:
        found = "none is installed"
    return (
        f"Berth's operator needs Airflow {_OLDEST[0]}.{_OLDEST[1]} or later, and {found}. "
        f"Install Berth with its extra: pip install '{_PACKAGE}[airflow]'"
    )


def provider_info() -> dict[str, Any]:
    about = {"package-name": _PACKAGE, "name": "Berth", "description": "Runs Spark jobs on Berth."}
    if missing_airflow():
        return about
    page_url = {
        "label": "Web page's URL",
        "description": "The server's URL in a browser, if that is not the one that workers use.",
        "schema": {"type": ["string", "null"]},
    }
    connection_type = {
        "connection-type": "berth",
        "hook-name": "Berth",
        "hook-class-name": "orchestrator.airflow.hook.BerthHook",
        "ui-field-behaviour": {
            "hidden-fields": ["login"],
            "relabeling": {"host": "Server", "schema": "Scheme", "password": "Token"},
            "placeholders": {"host": "https://berth.example.com"},
        },
        "conn-fields": {"page_url": page_url},
    }
    return {
        **about,
        "connection-types": [connection_type],
        "extra-links": ["orchestrator.airflow.link.BerthJobLink"],
    }
