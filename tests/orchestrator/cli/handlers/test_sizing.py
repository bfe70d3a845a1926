import orjson
import pytest

from tests.support.specs import MAIN


async def test_usage_and_advice_for_jobs_that_nothing_measured(simulated, call):
    async with simulated(queues={"etl": {}}) as client:
        at = "--server", client.server
        assert (await call("usage", *at)).err == "No job ran in that time.\n"
        job = {"main": MAIN, "name": "night[ly]", "queue": "etl", "labels": {"team": "data"}}
        job_id = (await client.wait((await client.submit(job)).id)).id

        table = (await call("usage", "--by", "label:team", "--since", "1h", *at)).out
        header, row, total = map(str.split, table.splitlines())
        assert (header[0], row[:2], row[-1], total[0]) == (
            "LABEL:TEAM",
            ["data", "1"],
            "0%",
            "TOTAL",
        )
        (item,) = orjson.loads((await call("usage", "-o", "json", *at)).out)["items"]
        assert item["key"] == "etl"
        assert item["gibHoursRequested"] / item["coreHoursRequested"] == pytest.approx(1433 / 1024)

        for name in ("night[ly]", job_id):
            advice = await call("advise", name, *at)
            assert advice.out.startswith("# night[ly], in the queue etl\n# There is too little")
        missing = await call("advise", "night[ly]", "--queue", "default", *at)
        assert "There is no job named 'night[ly]' in the queue default." in missing.err
        explained = (await call("status", job_id, "--explain", *at)).out
        assert ["berth", "sizing:", "advise"] in map(str.split, explained.splitlines())


@pytest.mark.parametrize(
    ("flags", "fix"),
    [
        (["--by", "team"], "label:team"),
        (["--by", "label:"], "label:team"),
        (["--by", 'label:a"b'], "by:"),
        (["--since", "soon"], "2h"),
    ],
)
async def test_a_wrong_flag_of_usage_is_refused_with_its_fix(simulated, call, flags, fix):
    async with simulated() as client:
        result = await call("usage", *flags, "--server", client.server)
    assert (result.status, fix in result.err) == (2, True)
