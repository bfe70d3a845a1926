"""Ranks the answers of several clusters for one job, and words the outcome."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from simulator.admission.capacity import Offer
from simulator.admission.jobs import Answer, Choice, Waiting
from simulator.admission.member import DRAINED, NO_SLOT, UNREACHABLE
from simulator.gang.placement import Verdict

CLOSED: Mapping[str, Answer] = {
    DRAINED: Answer("hold", DRAINED, None, "The cluster is drained, and takes no new jobs."),
    UNREACHABLE: Answer("hold", UNREACHABLE, None, "The cluster does not answer."),
    NO_SLOT: Answer("hold", NO_SLOT, None, "The cluster runs as many jobs as it may."),
}

# From best to worst. A closed cluster may yet run the job, so it comes before a refusal.
_CAUSES = (
    (Verdict.FITS,),
    (Verdict.PARTIAL,),
    (Verdict.SCALE_UP,),
    (Verdict.UNKNOWN,),
    (Verdict.WAIT, "reserved", "behind", "queue_limit"),
    tuple(CLOSED),
    (Verdict.NEVER,),
)
_RANKS = {str(cause): rank for rank, causes in enumerate(_CAUSES) for cause in causes}
_IN_BRIEF = {
    DRAINED: "takes no new jobs",
    UNREACHABLE: "does not answer",
    NO_SLOT: "runs as many jobs as it may",
    "reserved": "has its room reserved for other jobs",
    "behind": "keeps its room for a job that is ahead",
    "queue_limit": "would take the queue past its limit",
}


def rank_of(cause: str, room: int | None) -> tuple[int, int]:
    """Return a key that sorts the best verdict first, and among equals the most room."""
    return _RANKS[cause], -(room or 0)


@dataclass(slots=True)
class Option:
    """One cluster that a job may use. It has no offer if a cluster with more room fits the job."""

    job: Waiting
    live_jobs: int
    has_stalled_launch: bool = False
    offer: Offer | None = None
    room: int | None = None

    @property
    def answer(self) -> Answer:
        assert self.offer
        return self.offer.answer

    def sort_key(self) -> tuple[int, ...]:
        action = self.answer.action
        rank, less_room = rank_of(
            Verdict.NEVER if action == "refuse" else self.answer.cause, self.room
        )
        if action != "launch":
            return rank, 1  # A held job's cause stays the same for as long as the answers do.
        # A launch that may stall comes after any other, and still before a wait.
        place = max(rank, _RANKS[Verdict.UNKNOWN]) if self.has_stalled_launch else rank
        return place, 0, self.has_stalled_launch, rank, less_room, self.live_jobs

    @property
    def may_launch(self) -> bool:
        return not self.offer or self.answer.action == "launch"

    def in_brief(self) -> str:
        room = "" if self.room is None else f"room for {self.room:,} of its executors"
        if self.has_stalled_launch and self.may_launch:
            return f"{self.job.cluster} has a launch that keeps failing"
        if not self.offer:
            return f"{self.job.cluster} has {room}"
        if said := _IN_BRIEF.get(self.answer.cause):
            return f"{self.job.cluster} {said}"
        verdict = f"{self.job.cluster} has the verdict `{self.answer.cause}`"
        return f"{verdict} and {room}" if room and self.answer.action == "launch" else verdict


def decision_among(options: Sequence[Option], best: Option) -> Choice:
    """Return the decision for the best option, with a detail that tells of the others too."""
    job_id, name, answer = best.job.id, best.job.cluster, best.answer
    if not name:
        return Choice(job_id, *answer)
    if answer.action == "launch":
        return Choice(job_id, *answer._replace(detail=_why_chosen(options, best)), name)
    answers = tuple(Choice(job_id, *it.answer, it.job.cluster) for it in options)
    detail = "\n".join(f"{it.cluster}: {it.detail}" for it in answers)
    return Choice(job_id, *answer._replace(detail=detail), name, answers)


def _why_chosen(options: Sequence[Option], best: Option) -> str:
    others = [it for it in options if it is not best]
    rank, room = _RANKS[best.answer.cause], best.room or 0
    launching = [it for it in others if it.may_launch]
    rivals = [it for it in launching if it.has_stalled_launch == best.has_stalled_launch]
    equals = [it for it in rivals if not it.offer or _RANKS[it.answer.cause] == rank]
    if not others:
        ground = "its only choice"
    elif not equals:
        ground = "which has the best verdict"
    elif all((it.room or 0) < room for it in equals):
        ground = "which has the most room"
    else:
        ground = "which has as much room as any, and no more jobs"
    if len(rivals) < len(launching) and not best.has_stalled_launch:
        ground += ", of those where no launch is failing"
    figures = "; ".join(it.in_brief() for it in (best, *others))
    return f"The job goes to the cluster {best.job.cluster}, {ground}: {figures}."
