import pytest

from orchestrator import open_files
from orchestrator.doctor import run_checks
from tests.support.servers import config_of


@pytest.mark.parametrize(("limit", "warnings"), [(1024, 1), (4096, 0)])
async def test_a_low_limit_on_open_files_is_a_warning(monkeypatch, tmp_path, limit, warnings):
    monkeypatch.setattr(open_files, "limit", lambda: limit)
    checks = run_checks(config_of(backend="direct"), str(tmp_path / "no-kubeconfig"))
    found = [each async for each in checks if each.check == "open files"]
    assert [each.status for each in found] == ["warning"] * warnings
    assert all("logs of 672 drivers" in each.message and "ulimit" in each.remedy for each in found)
