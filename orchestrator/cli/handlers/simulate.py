"""`berth simulate`: replays a workload on snapshots, and prints or draws the result."""

from __future__ import annotations

from pathlib import Path
from typing import Literal

import orjson

from orchestrator import workloads
from orchestrator.cli.config_file import load_config
from orchestrator.cli.console import note, warn
from orchestrator.cli.options import PlatformOptions
from orchestrator.cli.progress import progress_bar
from orchestrator.errors import InvalidInput
from orchestrator.spec.read.documents import read_file


def simulate(
    workload: Path,
    options: PlatformOptions,
    start: str | None,
    end: str | None,
    policy: Literal["gang", "naive"],
    html: Path | None,
    output: str,
) -> int:
    config = load_config(options)
    snapshots = workloads.load_snapshots(config, options.cluster, str(options.config))
    flags = workloads.WindowFlags(start, end)
    planned = workloads.read_workload(read_file(workload), str(workload), config, snapshots, flags)
    warn(*planned.warnings)
    with progress_bar("Replaying") as advance:
        result = workloads.run_workload(planned, config, snapshots, policy, advance)
    schedules = None
    if planned.window:
        schedules = workloads.ScheduleSummary(result, planned.window, planned.schedules)
    if output == "json":
        print(orjson.dumps(workloads.to_json(result, policy, schedules)).decode())
    else:
        print(workloads.to_text(result, policy, schedules))
    if html:
        _write_page(html, workloads.to_html(result, workload.name, policy, schedules))
    return 0 if workloads.all_were_placed(result) else 1


def _write_page(path: Path, page: str) -> None:
    try:
        path.write_text(page, "utf-8", errors="replace")
    except OSError as error:
        problem, fix = f"Cannot be written: {error.strerror}.", "Give `--html` another path."
        raise InvalidInput.of(problem, fix, source=str(path)) from None
    note(f"Wrote {path}")
