import asyncio

from orchestrator.clusters.health import ProbedHealth


class StandInKube:
    """It answers the first probe, and no other."""

    def __init__(self):
        self._has_answered, self.is_stuck = False, asyncio.Event()

    async def probe(self, seconds):
        if self._has_answered:
            self.is_stuck.set()
            await asyncio.Event().wait()
        self._has_answered = True


async def test_closing_a_connection_ends_the_waits_for_its_probes():
    health = ProbedHealth("east", kube := StandInKube())
    await health.settle()
    for_this_probe = asyncio.create_task(health.confirm())
    await kube.is_stuck.wait()
    for_the_next = asyncio.create_task(health.confirm())
    await health.aclose()
    _, waiting = await asyncio.wait([for_this_probe, for_the_next], timeout=30)
    assert not waiting
