import gc

import pytest
import structlog


def pytest_collection_finish():
    """Keep the collected tests and their modules out of every later garbage collection."""
    gc.freeze()


@pytest.fixture(autouse=True)
def own_data_folder(monkeypatch, tmp_path):
    """A server with no --data-dir must not read or leave files in the developer's own."""
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "user-data"))


@pytest.fixture(autouse=True)
def servers_log_to_pytest():
    """By default a server in this process would log to stdout, where commands' results go."""
    # The default renderer takes seconds over a traceback, on the event loop.
    plain = structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)
    processors = [structlog.processors.add_log_level, plain]
    structlog.configure(processors, logger_factory=structlog.stdlib.LoggerFactory())
