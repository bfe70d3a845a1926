"""Declares `berth serve`."""

from __future__ import annotations

import signal

from orchestrator.cli.options import (
    DEFAULT_SERVE_OPTIONS,
    PathText,
    ServeOptions,
)
from orchestrator.cli.program import SETUP, app, run_async


@app.command(group=SETUP, sort_key=1)
def serve(
    *,
    host: str = "127.0.0.1",
    port: int = 8765,
    ui_port: int | None = None,
    tls_cert: PathText | None = None,
    tls_key: PathText | None = None,
    options: ServeOptions = DEFAULT_SERVE_OPTIONS,
) -> int:
    """Serve the API, and run the queue.

    Jobs keep running when the server stops, and it adopts them when it starts again.

    SIGHUP, or a change of their files, reloads the config and the TLS certificate.

    Parameters
    ----------
    host
        The address to listen on. The default is 127.0.0.1, and any other needs tokens.
    port
        The default is 8765, and 0 takes any free one.
    ui_port
        Serves jobs' Spark UIs. The default is a free one on loopback, and none elsewhere.
    tls_cert
        A PEM certificate, to serve HTTPS.
    tls_key
        Its key.
    """
    # The import is slow, and no request to reload is lost: the files have yet to be read.
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    from orchestrator.cli.handlers import serve as handler

    return run_async(handler.serve(options, host, port, ui_port, tls_cert, tls_key))
