import asyncio

import pytest

from orchestrator.cli import main
from tests.support.commands import Result


@pytest.fixture
def call(capsys, monkeypatch, tmp_path):
    """Run a command that starts no server in this process, from the test's own folder."""
    monkeypatch.chdir(tmp_path)

    def run(arguments):
        with pytest.raises(SystemExit) as ended:
            main(list(map(str, arguments)))
        return Result(ended.value.code, *capsys.readouterr())

    return lambda *arguments: asyncio.to_thread(run, arguments)


@pytest.fixture(autouse=True)
def no_spark_defaults(monkeypatch):
    """No test may find the developer's own spark-defaults.conf."""
    for name in ("SPARK_CONF_DIR", "SPARK_HOME"):
        monkeypatch.delenv(name, raising=False)
