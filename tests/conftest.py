import pytest
import structlog


@pytest.fixture(autouse=True)
def servers_log_to_pytest():
    """By default a server in this process would log to stdout, where commands' results go."""
    structlog.configure(logger_factory=structlog.stdlib.LoggerFactory())
