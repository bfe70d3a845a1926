"""Runs a program on a real terminal, as a person would."""

import contextlib
import os
import pty
import subprocess
import termios


class Terminal:
    def __init__(self, process, screen):
        self.process, self._screen, self.shown = process, screen, ""

    def type(self, keys):
        os.write(self._screen, keys.encode())

    def read(self, until=None):
        """Return what has been shown, once it holds the text or the program has ended."""
        with contextlib.suppress(OSError):  # How Linux says that the other side has closed.
            while not (until and until in self.shown) and (data := os.read(self._screen, 4096)):
                self.shown += data.decode(errors="replace")
        return self.shown


@contextlib.contextmanager
def terminal(*command, env=None, **options):
    screen, device = pty.openpty()
    termios.tcsetwinsize(device, (24, 120))
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), device)
    env = {"PATH": os.environ["PATH"], "TERM": "xterm", "PYTHONDONTWRITEBYTECODE": "1"} | (
        env or {}
    )
    # A session's leader that opens a terminal gets control of it, which shells insist on.
    command = "sh", "-c", 'exec "$@" <>"$0"', os.ttyname(device), *command
    with subprocess.Popen(
        list(map(str, command)), env=env, start_new_session=True, **streams | options
    ) as process:
        os.close(device)
        try:
            yield Terminal(process, screen)
        finally:
            process.kill()
            os.close(screen)
