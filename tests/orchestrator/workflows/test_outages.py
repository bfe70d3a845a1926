import pytest

from orchestrator import Client, TooMany, Unavailable
from orchestrator.workflows.outages import with_retries
from tests.support.ports import reserve_port


async def test_a_call_is_repeated_with_one_warning():
    errors, warnings = [kind("No.", remedy="") for kind in (TooMany, Unavailable)], []

    async def call():
        if errors:
            raise errors.pop()
        return "answer"

    assert await with_retries(call, 60, warnings.append) == "answer"
    assert warnings == ["No. Trying again."]


async def test_the_error_is_raised_once_the_time_is_up():
    async with Client(f"http://127.0.0.1:{reserve_port()}") as client:
        with pytest.raises(Unavailable, match="Cannot reach"):
            await with_retries(client.queues, 0.5, lambda _: None)
