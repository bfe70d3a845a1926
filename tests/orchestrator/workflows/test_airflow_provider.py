import importlib

import pytest

from orchestrator.workflows.airflow_provider import missing_airflow, provider_info
from tests.support.artifacts import write_files


def test_the_operator_says_how_to_install_airflow():
    with pytest.raises(ImportError, match=r"none is installed.* 'spark-berth\[airflow\]'"):
        importlib.import_module("orchestrator.airflow")


@pytest.mark.parametrize(
    ("package", "version", "is_enough"),
    [
        ("apache_airflow", "2.11.0", False),
        ("apache_airflow_core", "3.2.1", False),
        ("apache_airflow_core", "3.3.0rc1", True),
        ("apache_airflow_core", "3.10.0", True),
    ],
)
def test_an_old_airflow_is_offered_nothing_to_load(
    package, version, is_enough, tmp_path, monkeypatch
):
    about = f"Name: {package}\nVersion: {version}\n"
    monkeypatch.syspath_prepend(
        write_files(tmp_path, {f"{package}-{version}.dist-info/METADATA": about})
    )
    assert ("connection-types" in provider_info()) is is_enough
    assert missing_airflow() is None if is_enough else f"this is {version}" in missing_airflow()
