"""Checks the receivers of notifications. It sends them nothing unless it is asked to."""

from __future__ import annotations

import contextlib
import os
import uuid
from collections.abc import AsyncIterator

from orchestrator.clock import SYSTEM_CLOCK
from orchestrator.doctor.results import CheckResult
from orchestrator.errors import InvalidInput
from orchestrator.leader.notifications.sender import Sender
from orchestrator.notifications.messages import trial_message
from orchestrator.notifications.receivers import Receiver, resolve_receivers
from orchestrator.spec import Config

_CHECK = "notifications"


async def check_receivers(config: Config, *, send_test: bool) -> AsyncIterator[CheckResult]:
    if send_test and not config.notify:
        yield CheckResult(_CHECK, "failed", "The config has no receiver.", "Add one to `notify`.")
    try:
        receivers = resolve_receivers(config, os.environ, own_url="")
    except InvalidInput as error:
        for fault in error.faults:  # The server's environment may not be this one.
            yield CheckResult(
                _CHECK, "failed" if send_test else "warning", fault.summary, fault.fix
            )
        return
    for index, receiver in enumerate(receivers):
        check = f"notify[{index}], {receiver.name}"
        if send_test:
            yield await _send_test(check, receiver)
        else:
            yield CheckResult(check, "ok", "Nothing was sent. `--notify` sends it a test.")


async def _send_test(check: str, receiver: Receiver) -> CheckResult:
    async with contextlib.aclosing(Sender(receiver.url, SYSTEM_CLOCK)) as sender:
        if failure := await sender.send(trial_message(receiver, uuid.uuid4())):
            return CheckResult(check, "failed", failure.message, failure.remedy)
    return CheckResult(check, "ok", "It accepted a test message.")
