import pytest

from orchestrator.clusters import yielding


class StandInTime:
    """The clocks of a process whose other threads use a fixed share of a core."""

    def __init__(self, others_share):
        self.now, self.slept, self._others_share = 0.0, 0.0, others_share

    def monotonic(self):
        return self.now

    def thread_time(self):
        return self.now - self.slept

    def process_time(self):
        return self.thread_time() + self.now * self._others_share

    def sleep(self, seconds):
        self.now, self.slept = self.now + seconds, self.slept + seconds


@pytest.mark.parametrize(("others_share", "paused_share"), [(0, 0), (0.01, 0), (1, 2 / 3)])
def test_a_thread_pauses_for_busy_others_and_is_not_starved(
    others_share, paused_share, monkeypatch
):
    monkeypatch.setattr(yielding, "time", time := StandInTime(others_share))
    pauser = yielding.Pauser()
    while time.now < 10:
        time.now += 0.0005
        pauser.pause_if_others_are_busy()
    assert time.slept / time.now == pytest.approx(paused_share, abs=0.01)
