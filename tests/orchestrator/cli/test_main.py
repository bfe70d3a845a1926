import io
import sys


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
