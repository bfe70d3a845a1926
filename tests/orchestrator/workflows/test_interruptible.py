import asyncio
import contextvars
import threading

import pytest

from orchestrator.workflows.interruptible import Interrupted, Interruptible


def test_the_work_sees_the_callers_context_and_a_late_interrupt_changes_nothing():
    (variable := contextvars.ContextVar("variable")).set("value")

    async def work():
        return variable.get()

    running = Interruptible(work)
    assert running.result() == "value"
    running.interrupt(60)
    assert running.result() == "value"


def test_its_error_reaches_the_caller():
    async def work():
        raise KeyError("key")

    with pytest.raises(KeyError):
        Interruptible(work).result()


def test_an_interrupt_returns_once_the_work_has_cleaned_up():
    started, cleaned = threading.Event(), threading.Event()

    async def work():
        try:
            started.set()
            await asyncio.Event().wait()
        finally:
            await asyncio.to_thread(cleaned.set)

    running = Interruptible(work)
    started.wait()
    running.interrupt(60)
    assert cleaned.is_set()
    with pytest.raises(Interrupted):
        running.result()
