import asyncio

from orchestrator.leader import supervisor
from orchestrator.leader.supervisor import BackgroundTask, Supervisor
from orchestrator.telemetry.metrics import Metrics
from tests.support.servers import eventually


async def test_a_task_that_fails_is_logged_counted_and_restarted_and_the_others_go_on(
    caplog, monkeypatch
):
    monkeypatch.setattr(supervisor, "RECOVERY_SECONDS", 0.05)
    metrics, starts, is_mended = Metrics(), [], asyncio.Event()

    async def run(name):
        starts.append(name)
        if name == "broken" and not is_mended.is_set():
            raise KeyError("a bug")
        await asyncio.Event().wait()

    def metric(name, task):
        return metrics.registry.get_sample_value(f"berth_{name}", {"task": task})

    tasks = [BackgroundTask(name, lambda name=name: run(name)) for name in ("broken", "sound")]
    async with (watching := Supervisor(metrics)).running(tasks):
        await eventually(lambda: starts.count("broken") >= 2)
        assert watching.failing == tasks[:1]
        assert (metric("task_up", "broken"), metric("task_up", "sound")) == (0, 1)
        is_mended.set()
        await eventually(lambda: not watching.failing)
        assert metric("task_up", "broken") == 1
    assert metric("task_failures_total", "broken") == starts.count("broken") - 1
    assert (starts.count("sound"), metric("task_up", "sound")) == (1, None)
    assert "a bug" in caplog.text
