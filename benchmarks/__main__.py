"""Measures Berth against baselines in the same run. A wrong result fails it, and no time does."""

from __future__ import annotations

import argparse
import sys
from dataclasses import replace
from pathlib import Path

import uvloop

from benchmarks import (
    admission,
    checks,
    commands,
    drivers,
    events,
    karpenter,
    launches,
    replays,
    report,
    schedules,
    search,
    simulator,
    size,
    sizing,
    submissions,
)
from benchmarks.results import WrongResult

_BENCHMARKS = {
    benchmark.__name__: benchmark
    for benchmark in (
        launches.operator,
        launches.direct,
        submissions.submissions,
        admission.admission_at_size,
        admission.admission_across_clusters,
        checks.beside_checks,
        simulator.scheduling,
        replays.replay,
        drivers.drivers,
        events.events,
        simulator.snapshot,
        karpenter.karpenter,
        commands.commands,
        size.size,
        search.search,
        schedules.schedules,
    )
}
# These run real pods, on the cluster that `make test-cluster` would use, and only when named.
_ON_A_CLUSTER = {
    each.__name__: each
    for each in (sizing.measuring, sizing.measuring_cpu, sizing.shrinking, sizing.healing)
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    known = _BENCHMARKS | _ON_A_CLUSTER
    parser.add_argument("names", nargs="*", help=f"by default: {', '.join(_BENCHMARKS)}")
    parser.add_argument("--short", action="store_true", help="about a tenth of the size")
    parser.add_argument("--json", type=Path, default=Path("build/benchmarks.json"))
    options = parser.parse_args()
    if unknown := set(options.names) - known.keys():
        parser.error(f"there is no {', '.join(unknown)}. Choose from {', '.join(known)}.")
    options.json.parent.mkdir(parents=True, exist_ok=True)
    print(report.HEADING, flush=True)
    rows = []
    for name in options.names or _BENCHMARKS:
        try:
            measured = uvloop.run(known[name](options.short))
        except WrongResult as error:
            sys.exit(f"The benchmark `{name}` gave a wrong result. {error}")
        if options.short:  # The targets are for the full size.
            measured = [replace(row, at_least=None, at_most=None) for row in measured]
        print("\n".join(map(report.as_line, measured)), flush=True)
        rows += measured
        options.json.write_bytes(report.as_json(rows, short=options.short))
    print(f"Wrote {options.json}.", file=sys.stderr)


if __name__ == "__main__":
    main()
