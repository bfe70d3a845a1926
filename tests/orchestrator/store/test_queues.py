from datetime import timedelta

from orchestrator.status import Action
from orchestrator.store import Store, signals
from tests.support.clocks import now
from tests.support.specs import record_of


async def pause(store, name, user="ops", is_paused=True):
    action = Action(type="pause" if is_paused else "resume", user=user, time=now())
    await store.queues.set_paused(name, action, is_paused=is_paused)


async def test_a_pause_is_kept_with_who_made_it_and_a_repeat_changes_nothing(database):
    async with Store.open(database) as store:
        with store.signals.listen(signals.QUEUE) as changed:
            await pause(store, "etl")
            assert changed.is_set()
        await pause(store, "etl", user="other")
        await pause(store, "ml")
        await pause(store, "ml", is_paused=False)
        await store.queues.set_configured(["default", "ml"])
    async with Store.open(database) as store:
        assert {name: it.user for name, it in (await store.queues.get_pauses()).items()} == {
            "etl": "ops"
        }
        stored = await store.queues.get_all()
    assert [action.type for action in stored["ml"].actions] == ["pause", "resume"]
    assert {name for name, it in stored.items() if it.is_configured} == {"default", "ml"}


async def test_an_attempt_that_was_decided_before_a_pause_does_not_begin_after_it(store):
    job = await store.enqueue_job(record_of(), "{}")
    await pause(store, "default")

    def begin(job):
        raise AssertionError("it began")

    assert await store.begin_attempt(job.id, begin, {"job": 1}, epoch=None) == job


async def test_a_retry_has_waited_only_since_its_backoff_ended(store):
    ago = now() - timedelta(minutes=5)
    retry = record_of("retry", not_before=ago)
    await store.enqueue_job(retry.model_copy(update={"submitted_at": ago - timedelta(9)}), "{}")
    await store.enqueue_job(record_of("new"), "{}")
    assert await store.queues.waiting_since("default") == ago
    assert await store.queues.waiting_since("other") is None
