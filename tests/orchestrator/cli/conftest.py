import pytest


@pytest.fixture(autouse=True)
def no_spark_defaults(monkeypatch):
    """No test may find the developer's own spark-defaults.conf."""
    for name in ("SPARK_CONF_DIR", "SPARK_HOME"):
        monkeypatch.delenv(name, raising=False)
