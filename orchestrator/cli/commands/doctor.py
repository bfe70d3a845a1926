"""Declares `berth doctor`."""

from __future__ import annotations

from typing import Annotated

from cyclopts import Parameter

from orchestrator.cli.options import (
    DEFAULT_PLATFORM_OPTIONS,
    Output,
    PlatformOptions,
)
from orchestrator.cli.program import SETUP, app, run_async


@app.command(group=SETUP, sort_key=2)
def doctor(
    *,
    notify: Annotated[
        bool, Parameter(help="Also send a test message to each receiver in the config's `notify`.")
    ] = False,
    output: Output = "text",
    options: PlatformOptions = DEFAULT_PLATFORM_OPTIONS,
) -> int:
    """Test Java, credentials, RBAC and the operator, and say how to mend what fails."""
    from orchestrator.cli.handlers import doctor as handler

    return run_async(handler.doctor(options, output, notify=notify))
