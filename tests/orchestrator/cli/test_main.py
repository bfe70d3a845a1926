import io
import sys

import yaml

from tests.support.commands import berth
from tests.support.specs import MAIN


async def test_a_dash_reads_a_job_from_stdin_with_paths_from_the_working_directory(
    call, simulated, tmp_path, monkeypatch
):
    (folder := tmp_path / "code").mkdir()
    (folder / "job.py").touch()
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"main: code/job.py")))
    async with simulated() as client:
        submitted = await call("submit", "-", "--server", client.server)
        assert (await client.get(submitted.out.strip())).name == "job"
    rendered = await call("render", "s3a://bucket/job.py", "-o", "json", "--", "a/./b", "-")
    assert rendered.objects[0]["spec"]["arguments"] == ["a/./b", "-"]


async def test_output_is_utf_8_in_an_ascii_locale(tmp_path):
    (file := tmp_path / "job.yaml").write_text(f"main: {MAIN}\nargs: [café]", "utf-8")
    ascii_locale = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    result = await berth("render", file, env=ascii_locale)
    assert result.status == 0, result.err
    assert yaml.safe_load(result.out)["spec"]["arguments"] == ["café"]


async def test_a_schedule_is_read_from_stdin_with_flags_on_either_side(
    call, simulated, monkeypatch
):
    file = f"{{name: etl, main: '{MAIN}', schedule: '@daily'}}"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(file.encode())))
    async with simulated() as client:
        applied = await call("--server", client.server, "schedule", "apply", "--dry-run", "-")
    assert (applied.status, "At 00:00 every day" in applied.out) == (0, True)
