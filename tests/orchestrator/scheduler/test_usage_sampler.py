"""The sampler, against a stand-in for a driver's UI."""

import contextlib

import orjson
import pytest

from orchestrator.access.redaction import Redactor
from orchestrator.backends.driver_ui import NoUi, UiAnswerTooLarge, UiResponse, UiUnavailable
from orchestrator.plan.simulation import gang_of
from orchestrator.scheduler import usage_sampler
from orchestrator.scheduler.open_attempt import OpenAttempt
from orchestrator.scheduler.usage_sampler import SampleRate, UsageSampler
from tests.support.servers import eventually
from tests.support.specs import begin_attempt, plan_of, record_of

EXECUTORS = [{"id": "1", "peakMemoryMetrics": {"JVMHeapMemory": 700 * 2**20}}]


class StandInUi:
    """Gives each of `first` once, and then answers as Spark does."""

    def __init__(self, *first, stages=()):
        self._first, self._stages = list(first), stages

    async def fetch_ui(self, job_id, attempt, target):
        bodies = {
            "applications": [{"id": "app"}],
            "allexecutors": EXECUTORS,
            "stages": self._stages,
        }
        answer = self._first.pop(0) if self._first else bodies.get(target.rpartition("/")[2])
        if isinstance(answer, Exception):
            raise answer
        return UiResponse(404 if answer is None else 200, {}, orjson.dumps(answer))


@contextlib.asynccontextmanager
async def sampling(ui, on_news=lambda: None):
    plan = plan_of()
    attempt = OpenAttempt(
        begin_attempt(record_of("preview"), plan), plan, gang_of(plan), Redactor()
    )
    async with contextlib.aclosing(UsageSampler(ui, attempt, SampleRate(), on_news)) as sampler:
        sampler.start()
        yield sampler


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(usage_sampler, "_SHORTEST_WAIT", 0)


async def test_it_carries_on_past_a_ui_that_is_down_or_talks_nonsense_or_has_too_many_stages():
    first = UiUnavailable("Down.", remedy=""), "<html>", [], TimeoutError()
    news = []
    ui = StandInUi(*first, stages=UiAnswerTooLarge("Too large.", remedy=""))
    async with sampling(ui, lambda: news.append(True)) as sampler:
        await eventually(lambda: news)
    assert sampler.tally.used["executor"].peak_heap_mib == 700


@pytest.mark.parametrize(
    ("error", "cause"),
    [(NoUi("It is off.", remedy="Turn it on."), "It is off. Turn it on."), (KeyError(), "failed")],
)
async def test_what_stops_it_is_kept_as_the_cause_and_is_not_raised(error, cause):
    async with sampling(StandInUi(error)) as sampler:
        await eventually(lambda: cause in (sampler.failure or ""))
    assert sampler.tally.used == {}
