"""Draws a replay as one self-contained HTML page."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from html import escape
from importlib import resources
from string import Template

import numpy as np

from orchestrator.workloads.summary import format_duration, headline, key_figures, unfinished_jobs
from simulator.replay import Change, JobResult, NodeResult, Phase, Result

_SAMPLES = 240  # Across the width of a chart.
_SHADES = 10
_ROWS_IN_BLOCK = 100  # A browser lays out only the blocks that are in view.
_CHART_PHASES = (Phase.RUNNING, Phase.STARTING, Phase.STARVED, Phase.QUEUED)
_TICK_SECONDS = (1, 5, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400)


def to_html(result: Result, title: str, policy: str) -> str:
    """Return the page's HTML. `title` names the workload."""
    charts = _Charts(result)
    template = resources.files(__package__).joinpath("page.html").read_text("utf-8")
    chart, peak = charts.chart()
    return Template(template).substitute(
        title=escape(title),
        policy=escape(policy),
        headline=escape(headline(result)),
        key_figures="".join(
            f"<dt>{name}</dt><dd>{escape(value)}</dd>" for name, value in key_figures(result)
        ),
        unfinished_jobs="".join(f"<li>{escape(line)}</li>" for line in unfinished_jobs(result)),
        axis=charts.axis(),
        tick=f"{charts.percent(charts.tick)}%",
        chart=chart,
        peak=f"{peak:,}",
        nodes=_blocks(map(charts.node_row, result.nodes)),
        jobs=_blocks(map(charts.job_row, result.jobs)),
    )


class _Charts:
    """Draws the parts of the page that share its time axis."""

    def __init__(self, result: Result) -> None:
        self._result = result
        # A stuck job has no end, so the axis is extended to give its bar some width.
        self._end = max(result.end, 1) * (1.25 if result.ending(Phase.STUCK) else 1.01)
        self._moments = (np.arange(_SAMPLES) + 0.5) * self._end / _SAMPLES
        days = (86400 * 2**power for power in itertools.count(1))
        self.tick = next(it for it in itertools.chain(_TICK_SECONDS, days) if it * 8 >= self._end)

    def percent(self, seconds: float) -> str:
        return f"{100 * seconds / self._end:.5g}"

    def axis(self) -> str:
        ticks = range(0, int(self._end * 0.96) + 1, self.tick)
        return "".join(
            f'<i style="left:{self.percent(at)}%">{format_duration(at)}</i>' for at in ticks
        )

    def chart(self) -> tuple[str, int]:
        """Return a stacked SVG chart of the jobs in each phase, and its highest total."""
        steps = np.zeros((len(_CHART_PHASES), _SAMPLES + 1), int)
        for job in self._result.jobs:
            for change, stop in self._spans(job):
                phase = Phase.STARVED if change.phase is Phase.STUCK else change.phase
                if phase in _CHART_PHASES:
                    first, last = self._moments.searchsorted((change.at, stop))
                    steps[_CHART_PHASES.index(phase), first] += 1
                    steps[_CHART_PHASES.index(phase), last] -= 1
        tops = steps.cumsum(axis=1).cumsum(axis=0)[:, :-1]
        peak = max(int(tops.max()), 1)
        areas = (
            f'<path class="{phase}" d="M0 {peak}{"".join(f"V{peak - n}h1" for n in top)}V{peak}z"/>'
            for phase, top in reversed(list(zip(_CHART_PHASES, tops, strict=True)))
        )
        frame = f'viewBox="0 0 {_SAMPLES} {peak}" preserveAspectRatio="none"'
        return f'<svg {frame} role="img" aria-label="Jobs by phase">{"".join(areas)}</svg>', peak

    def job_row(self, job: JobResult) -> str:
        bars = []
        for change, stop in self._spans(job):
            if stop > change.at or (change is job.outcome and change.cause):
                tooltip = f"{format_duration(change.at)}: {change.phase}"
                tooltip += f" ({change.cause}). {change.detail}" if change.cause else ""
                bars.append(self._bar(change.at, stop, change.phase, tooltip))
        notes = [job.queue, job.outcome.phase.value]
        notes += [f"{job.attempts} attempts"] if job.attempts > 1 else []
        notes += ["spot fallback"] if job.fell_back else []
        return _row(job.name, ", ".join(notes), bars)

    def node_row(self, record: NodeResult) -> str:
        """Draw a node's row, shaded by the share of cpu or memory requested, whichever is more."""
        spans, allocatable = list(record.spans(self._end)), record.node.allocatable
        bars = []
        if spans:
            times = np.array([spans[0][0].at, *(stop for _, stop in spans)])
            shares = [
                max(
                    it.cpu / (allocatable.get("cpu") or 1),
                    it.memory / (allocatable.get("memory") or 1),
                )
                for it, _ in spans
            ]
            edges = times
            if len(spans) > _SAMPLES:
                edges = np.linspace(times[0], times[-1], _SAMPLES + 1)
            integral = np.interp(edges, times, np.append(0, np.cumsum(shares * np.diff(times))))
            shades = np.minimum(np.diff(integral) / np.diff(edges) * _SHADES, _SHADES).round()
            start = 0
            for shade, run in itertools.groupby(shades.astype(int)):
                stop = start + len(list(run))
                tooltip = f"about {shade / _SHADES:.0%} requested"
                bars.append(self._bar(edges[start], edges[stop], "use", tooltip, f";--use:{shade}"))
                start = stop
        notes = [f"added at {format_duration(record.added)}"] if record.node.pool else []
        if record.removed is not None and record.removed < self._end:
            notes.append(f"lost at {format_duration(record.removed)}")
            bars.append(self._bar(record.removed, record.removed, "failed", notes[-1]))
        return _row(record.node.name, ", ".join(notes), bars)

    def _spans(self, job: JobResult) -> Iterator[tuple[Change, float]]:
        last = self._end if job.outcome.phase is Phase.STUCK else job.outcome.at
        return zip(job.timeline, [*(it.at for it in job.timeline[1:]), last], strict=True)

    def _bar(self, start: float, stop: float, kind: str, tooltip: str, style: str = "") -> str:
        place = f"left:{self.percent(start)}%;width:{self.percent(stop - start)}%"
        return f'<i class="{kind}" style="{place}{style}" title="{escape(tooltip)}"></i>'


def _row(name: str, notes: str, bars: Iterable[str]) -> str:
    label = f'<b title="{escape(f"{name} {notes}")}">{escape(name)} <small>{escape(notes)}</small>'
    return f'<div class="row">{label}</b><span>{"".join(bars)}</span></div>'


def _blocks(rows: Iterator[str]) -> str:
    blocks = iter(lambda: list(itertools.islice(rows, _ROWS_IN_BLOCK)), [])
    return "\n".join(
        f'<div class="block" style="--rows:{len(it)}">{"".join(it)}</div>' for it in blocks
    )
