import pytest

from tests.support.kubeconfigs import server_tls, stand_in_cluster


@pytest.fixture(autouse=True)
def own_home(monkeypatch, tmp_path):
    """Work in an empty home folder, with no proxy, and outside any pod."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "KUBERNETES_SERVICE_HOST"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.lower(), raising=False)


@pytest.fixture
async def dev():
    async with stand_in_cluster("dev", server_tls("127.0.0.1")) as cluster:
        yield cluster


@pytest.fixture
async def prod():
    async with stand_in_cluster("prod", server_tls("127.0.0.1")) as cluster:
        yield cluster
