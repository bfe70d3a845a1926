"""Follows docs/tutorial.md as a reader does, and works out what its job should write."""

import asyncio
import contextlib
import csv
import hmac
import json
import os
import re
import shutil
import signal
import sys
from collections import defaultdict
from decimal import ROUND_HALF_UP, Decimal

from tests.support.manual import blocks_of, commands_in
from tests.support.servers import server_process
from tests.support.shared import ROOT

TUTORIAL = ROOT / "docs" / "tutorial.md"
EXAMPLE = ROOT / "examples" / "sales"
CTRL_C = "^C\n"

_TIME = re.compile(r"^\d\d:\d\d:\d\d ", re.M)
_JOB_ID = re.compile(r"\bj[a-z0-9]{12}\b")


def steps_under(*headings):
    """Return each command of these `##` sections, with the output that is shown for it."""
    lines = TUTORIAL.read_text().splitlines()

    def heading_of(block):
        return next(line[3:] for line in reversed(lines[: block.line]) if line.startswith("## "))

    shell = [block for block in blocks_of(TUTORIAL) if block.language in ("sh", "console")]
    return [step for block in shell if heading_of(block) in headings for step in block.steps]


LAPTOP_STEPS = steps_under("On your laptop")
CLUSTER_STEPS = steps_under("On a cluster", "Through a server")


def matches(shown, printed):
    """Tell whether a command printed what the page shows, apart from times and job ids.

    `...` is any lines when it stands alone, and otherwise any text within its line. Berth's events
    and the job's output may interleave in any way, so each is compared on its own.
    """

    def lines(text, *, events):
        masked = _JOB_ID.sub("ID", text).splitlines()
        kept = (line for line in masked if line == "..." or bool(_TIME.match(line)) == events)
        return [_TIME.sub("", line) + "\n" for line in kept]

    def pattern(line):
        return r"(?:.*\n)*" if line == "...\n" else re.escape(line).replace(re.escape("..."), ".*")

    return all(
        re.fullmatch(
            "".join(map(pattern, lines(shown, events=events))),
            "".join(lines(printed, events=events)),
        )
        for events in (True, False)
    )


class Terminal:
    """A reader's shell, at the top of a checkout. It keeps its folder and variables."""

    def __init__(self, folder, **variables):
        checkout = folder / "checkout"
        self.example = shutil.copytree(
            EXAMPLE, checkout / "examples" / "sales", ignore=shutil.ignore_patterns("out")
        )
        (checkout / ".venv").symlink_to(sys.prefix)
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("BERTH_")}
        self.env = inherited | variables | {"PWD": str(checkout)}
        self.printed = ""
        self._folder = folder

    async def follow(self, steps):
        """Run each step, and assert that it ends and prints as the page says."""
        async with contextlib.AsyncExitStack() as servers:
            for line, shown in steps:
                if line.startswith("berth serve"):
                    await self._serve(line, servers)
                else:
                    await self._run(line, shown or "")

    async def _serve(self, line, servers):
        """Start the server on a free port, as the usual one may be taken."""
        flags = [*next(commands_in(line))[2:], "--data-dir", self._folder / "data"]
        flags += ["--kubeconfig", self.env["KUBECONFIG"]]
        with contextlib.chdir(self.env["PWD"]):
            _, self.env["BERTH_SERVER"] = await servers.enter_async_context(server_process(*flags))

    async def _run(self, line, shown):
        before_ctrl_c, is_interrupted, _ = shown.partition(CTRL_C)
        saved = self._folder / "variables"
        shell = await asyncio.create_subprocess_exec(
            *("bash", "-a", "-c", f"trap 'env -0 >\"$0\"' EXIT; {line}", saved),
            cwd=self.env["PWD"],
            env=self.env,
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
            process_group=0,
        )
        printed = ""
        try:
            async for data in shell.stdout:
                print(data.decode(), end="")  # So that pytest shows it if the command hangs.
                printed += data.decode()
                if is_interrupted and CTRL_C not in printed and matches(before_ctrl_c, printed):
                    os.killpg(shell.pid, signal.SIGINT)
                    printed += CTRL_C
            await shell.wait()
        finally:
            if shell.returncode is None:
                os.killpg(shell.pid, signal.SIGTERM)
        assert matches(shown, printed), f"$ {line}\n{printed}"
        should_fail = bool(is_interrupted or re.search(r"^failed|^\S+: never", shown, re.M))
        assert (shell.returncode != 0) == should_fail, f"{line} ended with {shell.returncode}"
        self.printed += printed
        self.env = dict(each.split("=", 1) for each in saved.read_text().split("\0") if each)


def expected_rows(key):
    """Return the lines that the job should write, worked out without Spark or the job's code."""
    settings = json.loads((EXAMPLE / "conf" / "settings.json").read_text())
    with (EXAMPLE / "data" / "orders.csv").open() as file:
        orders = {order["order_id"]: order for order in csv.DictReader(file)}
    spent = defaultdict(list)
    for order in orders.values():
        if order["email"] and order["status"] in settings["paid_statuses"]:
            email = order["email"].strip().lower()
            customer = hmac.digest(key.encode(), email.encode(), "sha256")[:8].hex()
            rate = Decimal(settings["euros_per_unit"][order["currency"]])
            spent[customer].append(Decimal(order["amount"]) * rate)
    return sorted(
        f"{customer},{len(euros)},{sum(euros).quantize(Decimal('0.01'), ROUND_HALF_UP)}"
        for customer, euros in spent.items()
    )


def rows_in(files_text):
    """Return the lines of the job's CSV files, less their headers."""
    return sorted(line for line in files_text.splitlines() if line != "customer,orders,euros")
