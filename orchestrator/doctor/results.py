"""What each check gives."""

from dataclasses import dataclass
from typing import Literal

AS_ADMINISTRATOR = "Run `berth doctor` once as an administrator."


@dataclass(frozen=True)
class CheckResult:
    """The outcome of one check. `berth doctor -o json` prints these fields."""

    check: str
    status: Literal["ok", "warning", "failed"]
    message: str
    remedy: str | None = None
    cluster: str | None = None  # Printed only for a check of one of the config's `clusters`.
