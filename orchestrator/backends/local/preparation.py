"""Sets up an attempt's folder, and works out the command that runs in it. All of it blocks."""

from __future__ import annotations

import os
import secrets
import shutil
import sys
from dataclasses import replace
from pathlib import Path

from orchestrator.backends.local import ui
from orchestrator.backends.local.command import Command, Layout, Machine, build_command
from orchestrator.backends.local.installation import NotInstalled, find_installation
from orchestrator.backends.properties import to_properties
from orchestrator.plan import Plan
from orchestrator.plan.measuring import measuring_conf


def prepare_attempt(plan: Plan, layout: Layout, *, isolate: bool, ui_by_default: bool) -> Command:
    """Make the folder afresh, without the job's own files, and return the command."""
    machine = _this_machine(isolate=isolate)
    if plan.type == "R" and not (shutil.which("Rscript") and (machine.spark_home / "R").is_dir()):
        remedy = "Install R, and point SPARK_HOME at a full Spark: pip's has no SparkR."
        raise NotInstalled("An R job needs Rscript and SparkR.", remedy=remedy, code="no_r")
    if settings := ui.choose_ui(plan.conf, machine.spark_home, by_default=ui_by_default):
        plan = replace(plan, conf=measuring_conf(plan) | plan.conf | settings.conf)
    command = build_command(plan, machine, layout)
    _make_folders(plan, layout)
    _link_spark(machine.spark_home, layout.spark_home)
    layout.properties.write_text(to_properties(command.conf), encoding="utf-8")
    if settings:
        settings.save(layout.root)
    return command


def _this_machine(*, isolate: bool) -> Machine:
    found = find_installation(os.environ)
    return Machine(
        python=sys.executable,
        java_home=found.java_home,
        spark_home=found.spark_home,
        cpus=os.cpu_count() or 1,
        environ=os.environ,
        isolate=isolate,
        secret=secrets.token_hex(32),
    )


def _make_folders(plan: Plan, layout: Layout) -> None:
    shutil.rmtree(layout.root, ignore_errors=True)  # A crash may have left half of it.
    layout.root.mkdir(mode=0o700, parents=True)
    downloads = ((layout.inbox / each.path).parent for each in plan.staging.downloads)
    for folder in (layout.code, layout.work, layout.spark_home, *downloads):
        folder.mkdir(parents=True, exist_ok=True)


def _link_spark(installed: Path, own: Path) -> None:
    """Fill the attempt's own Spark home with links to the installed one, and Berth's `conf`."""
    for entry in installed.iterdir():
        if entry.name not in ("work", "conf"):
            (own / entry.name).symlink_to(entry)
    (own / "conf").mkdir()
    shutil.copy(Path(__file__).with_name("log4j2.properties"), own / "conf")
