"""A progress bar on stderr, shown only on a terminal."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress


@contextlib.contextmanager
def progress_bar(title: str, *, in_bytes: bool = False) -> Iterator[Callable[[int, int], None]]:
    """Yield `advance(done, total)`, which draws a bar that is erased at the end.

    No bar appears if the first call already reports the work as done.
    """
    bar: Progress | None = None
    is_terminal = sys.stderr.isatty()

    def advance(done: int, total: int) -> None:
        nonlocal bar
        if bar:
            bar.update(bar.task_ids[0], completed=done)
        elif is_terminal and done < total:
            bar = _new_bar(in_bytes)
            bar.add_task(title, completed=done, total=total)
            stack.enter_context(bar)

    with contextlib.ExitStack() as stack:
        yield advance


def _new_bar(in_bytes: bool) -> Progress:
    from rich import console, progress  # Slow to import, and most commands show no bar.

    amount = progress.DownloadColumn(True) if in_bytes else progress.MofNCompleteColumn()
    return progress.Progress(
        "{task.description}",
        progress.BarColumn(),
        amount,
        progress.TimeRemainingColumn(),
        console=console.Console(stderr=True),
        transient=True,
        redirect_stdout=False,  # Results must stay on stdout.
    )
