"""Puts together what several clusters say of one job: their reports, reasons or refusals."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from orchestrator.check.report import Report
from orchestrator.errors import Forbidden, InvalidInput, Reason
from simulator import Verdict
from simulator.admission.choice import CLOSED, rank_of


def best_of(reports: Sequence[Report]) -> Report:
    """Return the report of the cluster that admission would choose, with all of them in it."""

    def rank(report: Report) -> tuple[int, int]:
        closed = (it.code for it in report.reasons if it.code in CLOSED)
        return rank_of(next(closed, report.verdict), report.room)

    return replace(min(reports, key=rank), clusters=tuple(reports))


def report_without_placement(
    name: str, cluster: str | None, verdict: Verdict, reason: Reason, executors: int = 0
) -> Report:
    """Return the report of a cluster on which the job's pods could not even be tried."""
    return Report(name, verdict, None, executors, {}, (reason,), (), cluster=cluster)


def of_clusters(reasons: Mapping[str, Reason], code: str | None = None) -> Reason:
    """Join clusters' reasons, each under its name. The code is by default the first one's."""
    messages = _by_text((name, it.message) for name, it in reasons.items())
    remedies = _by_text((name, it.remedy) for name, it in reasons.items())
    return Reason(
        code or next(iter(reasons.values())).code,
        "\n".join(f"{_on(names)}: {text}" for text, names in messages.items()),
        "\n".join(
            f"{_on(names)}: {text}" if len(remedies) > 1 else text
            for text, names in remedies.items()
        ),
    )


def refusal_of_all(refusals: Mapping[str, InvalidInput | Forbidden]) -> InvalidInput | Forbidden:
    """Return one error with each cluster's refusal. What all of them say names none."""
    first, *others = refusals.values()
    if all(it.reason == first.reason for it in others):
        return first
    invalid = {name: it for name, it in refusals.items() if isinstance(it, InvalidInput)}
    if len(invalid) < len(refusals):
        reason = of_clusters({name: it.reason for name, it in refusals.items()})
        return Forbidden(reason.message, remedy=reason.remedy)
    names_by_fault = defaultdict(list)
    for name, error in invalid.items():
        for fault in error.faults:
            names_by_fault[fault].append(name)
    faults = (
        it if len(names) == len(invalid) else replace(it, problem=f"{_on(names)}: {it.problem}")
        for it, names in names_by_fault.items()
    )
    has_one_code = all(it.code == first.code for it in others)
    return InvalidInput(faults, code=first.code if has_one_code else None)


def _by_text(texts: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    names_by_text = defaultdict(list)
    for name, text in texts:
        names_by_text[text].append(name)
    return names_by_text


def _on(clusters: Collection[str]) -> str:
    return f"On {', '.join(clusters)}"
