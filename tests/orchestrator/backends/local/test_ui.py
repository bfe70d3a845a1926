import json
import os

import pytest

from orchestrator.backends.driver_ui import NoUi, UiUnavailable
from orchestrator.backends.local.installation import find_installation
from orchestrator.backends.local.process import Wrapper
from orchestrator.backends.local.ui import UiSettings, choose_ui, fetch_ui
from tests.support.artifacts import write_files
from tests.support.ports import reserve_port
from tests.support.servers import log_matching, server
from tests.support.spark_ui import fetch, stand_in_ui

SHOW_THE_UI = """
import time, pyspark
print("the UI is at", pyspark.SparkContext().uiWebUrl, flush=True)
time.sleep(600)
"""


@pytest.fixture
def spark_home():
    return find_installation(os.environ).spark_home


def test_by_default_the_ui_is_behind_a_filter_with_a_key_of_its_own(spark_home):
    first, second = (choose_ui({}, spark_home, by_default=True) for _ in range(2))
    assert first.conf["spark.ui.filters"] == "org.apache.spark.ui.JWSFilter"
    assert first.key != second.key
    assert choose_ui({"spark.ui.port": "4050"}, spark_home, by_default=True).port == 4050


def test_it_stays_off_where_it_cannot_be_guarded_and_a_job_s_own_choice_is_kept(
    spark_home, tmp_path
):
    assert choose_ui({}, spark_home, by_default=False) is None
    assert choose_ui({}, tmp_path, by_default=True) is None  # Its jars have no filter.
    for conf in ({"spark.ui.filters": "my.Filter"}, {"spark.ui.enabled": "false"}):
        assert choose_ui(conf, spark_home, by_default=True) is None
    assert choose_ui({"spark.ui.enabled": "true"}, tmp_path, by_default=False) == UiSettings(4040)


async def test_the_token_is_not_sent_to_a_stranger_on_the_port(tmp_path, monkeypatch):
    monkeypatch.setattr(Wrapper, "is_running", lambda _: True)
    with pytest.raises(NoUi, match="UI is off"):
        await fetch_ui(tmp_path, "/", {})
    async with stand_in_ui() as stranger:
        UiSettings(int(stranger.url.rpartition(":")[2]), "a" * 64).save(tmp_path)
        with pytest.raises(UiUnavailable):
            await fetch_ui(tmp_path, "/", {})
    assert stranger.requests == []


@pytest.mark.long
async def test_real_spark_s_ui_opens_only_through_berth_even_after_a_restart(tmp_path):
    base, port = write_files(tmp_path / "code", {"job.py": SHOW_THE_UI}), reserve_port()
    async with server(tmp_path / "data", ui_port=port) as client:
        job = await client.submit({"main": "job.py", "driver": {"memory": "512m"}}, base=base)
        own = (await log_matching(client, job.id, r"the UI is at (\S+)\n"))[1]
        root = (await client.ui(job.id)).url
    async with server(tmp_path / "data", ui_port=port) as client:
        try:
            assert (await fetch(f"{own}/environment/")).status == 403
            (app,) = json.loads((await fetch(f"{root}api/v1/applications")).page)
            assert app["name"] == f"job-{job.id}-1"
            page = (await fetch(f"{root}jobs/")).page
            assert f'href="{root.partition(str(port))[2]}executors/"' in page
            settings = json.loads((tmp_path / f"data/attempts/{job.id}-1/ui.json").read_text())
            conf = (await fetch(f"{root}api/v1/applications/{app['id']}/environment")).page
            assert ("JWSFilter.param.secretKey" in conf, settings["key"] in conf) == (True, False)
        finally:
            await client.cancel(job.id)
