"""Draws a replay as one self-contained HTML page.

Everything is placed in seconds, and `page.js` chooses the span of time that is in view.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from html import escape
from importlib import resources
from string import Template

import numpy as np

from orchestrator.workloads.formatting import format_duration, format_job, format_moment
from orchestrator.workloads.schedule_summary import ScheduleSummary
from orchestrator.workloads.summary import cluster_table, headline, key_figures, unfinished_jobs
from orchestrator.workloads.window import Window
from simulator.model.labels import INSTANCE_TYPE
from simulator.replay import Change, JobResult, NodeResult, Phase, Result
from simulator.replay.results import qualified, span_columns

Span = tuple[float, float]

_MOST_BARS = 240  # Of one node.
_SHADES = 10
_SHADE_TOOLTIPS = [f"about {shade / _SHADES:.0%} requested" for shade in range(_SHADES + 1)]
_ROWS_IN_BLOCK = 100  # A browser lays out only the blocks that are in view.
_CHART_PHASES = (Phase.RUNNING, Phase.STARTING, Phase.STARVED, Phase.QUEUED)
_REPLACED_KEY = '<span class="key"><i class="replaced"></i>replaced</span>'


def to_html(
    result: Result, title: str, policy: str, schedules: ScheduleSummary | None = None
) -> str:
    """Return the page's HTML. `title` names the workload."""
    files, window = resources.files(__package__), schedules.window if schedules else None
    # A stuck job has no end, so the axis is extended to give its bar some width.
    end = max(result.end, 1) * (1.25 if result.ending(Phase.STUCK) else 1.01)
    return Template(files.joinpath("page.html").read_text("utf-8")).substitute(
        title=escape(title),
        policy=escape(policy),
        headline=escape(headline(result)),
        key_figures="".join(
            f"<dt>{name}</dt><dd>{escape(value)}</dd>"
            for name, value in key_figures(result, schedules)
        ),
        unfinished_jobs="".join(
            f"<li>{escape(line)}</li>" for line in unfinished_jobs(result, window)
        ),
        clusters=_cluster_section(result) if result.clusters else "",
        filter_fields="Name, queue, cluster" if result.clusters else "Name, queue",
        schedules=_schedule_section(schedules) if schedules else "",
        replaced_key=_REPLACED_KEY if result.ending(Phase.REPLACED) else "",
        end=_seconds(end),
        job_chart=_job_chart(result.jobs, end, window),
        node_chart=_node_chart(result.nodes, end, window),
        nodes=_blocks(_node_row(each, end, window) for each in result.nodes),
        jobs=_blocks(_job_row(each, end, window) for each in result.jobs),
        script=files.joinpath("page.js").read_text("utf-8"),
    )


def _schedule_section(summary: ScheduleSummary) -> str:
    """Draw the table of schedules. `page.js` takes the start and the zone from its element."""
    window, peak = summary.window, summary.peak
    zoom = _zoom_button("Zoom to when the most jobs waited", peak.start, peak.stop) if peak else ""
    clock = f'data-start="{window.first.timestamp():.0f}" data-zone="{escape(window.zone.key)}"'
    return (
        f'<section id="schedules" {clock}><div class="heading"><h2>Each schedule</h2>{zoom}</div>'
        f'<div tabindex="0">{_table(summary.table())}</div></section>'
    )


def _cluster_section(result: Result) -> str:
    return (
        '<section id="clusters"><div class="heading"><h2>Each cluster</h2>'
        '<span class="key">A job counts where its last attempt ran. '
        "Cpu and memory are the shares that pods requested.</span></div>"
        f'<div tabindex="0" style="overflow:auto">{_table(cluster_table(result))}</div></section>'
    )


def _table(lines: Sequence[Sequence[str]]) -> str:
    """Draw a table whose first line is its headings."""
    headings, *rows = lines
    head = "".join(f'<th scope="col">{it.capitalize()}</th>' for it in headings)
    body = "".join(f"<tr>{''.join(f'<td>{escape(it)}</td>' for it in row)}</tr>" for row in rows)
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


def _job_chart(jobs: Iterable[JobResult], end: float, window: Window | None) -> str:
    layers: dict[str, list[Span]] = {phase: [] for phase in _CHART_PHASES}
    for job in jobs:
        for change, stop in _spans(job, end):
            phase = Phase.STARVED if change.phase is Phase.STUCK else change.phase
            if phase in layers:
                layers[phase].append((change.at, stop))
    return _chart("Jobs by phase", layers, end, window)


def _node_chart(nodes: Iterable[NodeResult], end: float, window: Window | None) -> str:
    """Draw how many nodes there are, if that ever changes."""
    layers: dict[str, list[Span]] = {"existing": [], "added": []}
    for each in nodes:
        stop = end if each.removed is None else min(each.removed, end)
        layers["added" if each.node.pool else "existing"].append((each.added, stop))
    if not layers["added"] and all(stop == end for _, stop in layers["existing"]):
        return ""
    return _chart("Nodes", layers, end, window)


def _chart(
    name: str, layers: Mapping[str, Sequence[Span]], end: float, window: Window | None
) -> str:
    """Draw how many spans are open at each moment, stacked by layer. No moment is left out."""
    edges = [np.array(spans, np.float64).reshape(-1, 2) for spans in layers.values()]
    times = np.union1d([0], np.concatenate(edges))
    steps = np.zeros((len(layers), len(times)), int)
    for row, spans in zip(steps, edges, strict=True):
        np.add.at(row, times.searchsorted(spans[:, 0]), 1)
        np.add.at(row, times.searchsorted(spans[:, 1]), -1)
    tops = steps.cumsum(axis=1).cumsum(axis=0)
    peak, peak_at = int(tops[-1].max()), int(tops[-1].argmax())
    height = max(peak, 1)
    areas = []
    for kind, top in zip(layers, tops, strict=True):
        changes = np.flatnonzero(np.diff(top, prepend=0))
        corners = zip(times[changes].tolist(), (height - top[changes]).tolist(), strict=True)
        outline = "".join(f"H{_seconds(at)}V{level}" for at, level in corners)
        areas.append(f'<path class="{kind}" d="M0 {height}{outline}"/>')
    frame = f'viewBox="0 0 {_seconds(end)} {height}" preserveAspectRatio="none"'
    svg = f'<svg {frame} role="img" aria-label="{name}">{"".join(reversed(areas))}</svg>'
    start, stop = times[peak_at], times[min(peak_at + 1, len(times) - 1)]
    zoom = _zoom_button(f"peak, at {format_moment(start, window)}", start, stop) if peak else ""
    return f'<div class="row chart"><div><b>{peak:,}</b>{zoom}</div><span>{svg}</span></div>'


def _job_row(job: JobResult, end: float, window: Window | None) -> str:
    """Draw a job's bars, which open to give its timeline in words."""
    bars, entries, stop, outcome = [], [], job.submitted, job.outcome
    choices = [it.detail for it in job.dispatches]
    for change, stop in _spans(job, end):
        if stop <= change.at and change is not outcome and change.detail not in choices:
            continue
        text = f"{escape(format_moment(change.at, window))}: {change.phase}"
        cause = escape(f" ({change.cause}). {change.detail}") if change.cause else ""
        if stop > change.at or cause:
            bars.append(_bar(change.at, stop, change.phase, text + cause))
        length = "" if change is outcome else f" for {format_duration(stop - change.at)}"
        entries.append(f"<li>{text}{length}{cause}</li>")
    notes = [job.queue, *filter(None, [job.cluster]), job.outcome.phase.value]
    notes += [f"{job.attempts} attempts"] if job.attempts > 1 else []
    notes += ["spot fallback"] if job.fell_back else []
    zoom = _zoom_button("Zoom to this job", job.submitted, stop)
    return _row(format_job(job, window), notes, bars, f"<ol>{''.join(entries)}</ol>{zoom}")


def _node_row(record: NodeResult, end: float, window: Window | None) -> str:
    bars = [
        _bar(start, stop, "use", _SHADE_TOOLTIPS[shade], f";--use:{shade}")
        for start, stop, shade in _shades(record, end)
    ]
    notes = list(filter(None, (record.pool, record.node.labels.get(INSTANCE_TYPE))))
    notes += [f"added at {format_moment(record.added, window)}"] if record.node.pool else []
    if record.removed is not None and record.is_consolidated:
        notes.append(f"removed at {format_moment(record.removed, window)}")
    elif record.removed is not None and record.removed < end:
        notes.append(f"lost at {format_moment(record.removed, window)}")
        bars.append(_bar(record.removed, record.removed, "failed", escape(notes[-1])))
    notes += [f"{record.price:.4g} an hour"] if record.price is not None else []
    stop = end if record.removed is None else record.removed
    name = qualified(record.cluster, record.node.name)
    return _row(name, notes, bars, _zoom_button("Zoom to this node", record.added, stop))


def _shades(record: NodeResult, end: float) -> list[tuple[float, float, int]]:
    """Shade a node's time by the share of cpu or memory requested, whichever is more.

    If that gives too many bars, short ones are joined, and take the darkest shade among them.
    """
    cpu, memory = (record.node.allocatable.get(name) or 1 for name in ("cpu", "memory"))
    spans = span_columns(record, end)
    shares = np.maximum(spans.cpu / cpu, spans.memory / memory)
    shades = np.minimum(np.rint(shares * _SHADES), _SHADES).astype(int).tolist()
    starts, stops = spans.start.tolist(), spans.stop.tolist()
    shortest = (stops[-1] - starts[0]) / _MOST_BARS if len(starts) > _MOST_BARS else 0
    bars: list[tuple[float, float, int]] = []
    for at, stop, shade in zip(starts, stops, shades, strict=True):
        if bars and (shade == bars[-1][2] or stop - bars[-1][0] < shortest):
            bars[-1] = bars[-1][0], stop, max(shade, bars[-1][2])
        else:
            bars.append((at, stop, shade))
    return bars


def _spans(job: JobResult, end: float) -> Iterator[tuple[Change, float]]:
    last = end if job.outcome.phase is Phase.STUCK else job.outcome.at
    return zip(job.timeline, [*(it.at for it in job.timeline[1:]), last], strict=True)


def _seconds(value: float) -> str:
    if value == (whole := int(value)):  # Most are, and it takes a third as long.
        return str(whole)
    return f"{value:.2f}".rstrip("0").rstrip(".")


def _bar(start: float, stop: float, kind: str, tooltip: str, style: str = "") -> str:
    """Draw one bar. The `tooltip` must be escaped already."""
    place = f"--at:{_seconds(start)};--for:{_seconds(stop - start)}"
    return f'<i class="{kind}" style="{place}{style}" title="{tooltip}"></i>'


def _zoom_button(label: str, start: float, stop: float) -> str:
    return f'<button data-span="{_seconds(start)} {_seconds(stop)}">{label}</button>'


def _row(name: str, notes: Iterable[str], bars: Iterable[str], details: str) -> str:
    label = f"<b>{escape(name)} <small>{escape(', '.join(notes))}</small></b>"
    summary = f"<summary>{label}<span>{''.join(bars)}</span></summary>"
    return f'<details class="row">{summary}{details}</details>'


def _blocks(rows: Iterator[str]) -> str:
    blocks = iter(lambda: list(itertools.islice(rows, _ROWS_IN_BLOCK)), [])
    return "\n".join(
        f'<div class="block" style="--rows:{len(it)}">{"".join(it)}</div>' for it in blocks
    )
