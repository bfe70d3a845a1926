"""The results as a Markdown table, and as JSON."""

from __future__ import annotations

import os
import platform
from collections.abc import Sequence
from dataclasses import asdict

import orjson
import psutil

from benchmarks.results import Row

HEADING = "| Work | Berth | Baseline | Its figure | Result | Target |\n|---|---|---|---|---|---|"


def as_line(row: Row) -> str:
    bounds = [("at least", row.at_least), ("at most", row.at_most)]
    target = [f"{word} {_score(row, bound)}" for word, bound in bounds if bound is not None]
    cells = (
        row.work,
        f"{_figure(row.berth)} {row.unit}",
        row.baseline,
        "" if row.theirs is None else f"{_figure(row.theirs)} {row.unit}",
        "" if row.theirs is None else _score(row, row.score),
        ", ".join([*target, *(["**missed**"] if is_missed(row) else [])]),
    )
    return f"| {' | '.join(cells)} |"


def as_json(rows: Sequence[Row], *, short: bool) -> bytes:
    machine = {
        "cores": len(os.sched_getaffinity(0)),
        "memoryGiB": round(psutil.virtual_memory().total / 2**30),
        "platform": platform.platform(),
        "python": platform.python_version(),
    }
    listed = [{**asdict(row), "score": row.score, "is_missed": is_missed(row)} for row in rows]
    content = {"machine": machine, "short": short, "rows": listed}
    return orjson.dumps(content, option=orjson.OPT_INDENT_2 | orjson.OPT_SERIALIZE_NUMPY)


def is_missed(row: Row) -> bool:
    is_low = row.at_least is not None and row.score < row.at_least
    return bool(is_low or (row.at_most is not None and row.score > row.at_most))


def _score(row: Row, value: float) -> str:
    if row.theirs is None:
        return f"{_figure(value)} {row.unit}"
    return f"{value:+.0f} {row.unit}" if row.is_difference else f"{_figure(value)} times"


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
