import io
import json
import subprocess
import sys

import jsonschema
import pytest


@pytest.mark.parametrize(
    ("kind", "good"), [("job", {"main": "job.py"}), ("config", {"backend": "direct"})]
)
async def test_schema(call, kind, good):
    validator = jsonschema.Draft202012Validator(json.loads((await call("schema", kind)).out))
    assert validator.is_valid(good)
    assert not validator.is_valid(good | {"misspelt": 1})


def test_help_loads_nothing_heavy():
    command = sys.executable, "-X", "importtime", "-m", "orchestrator", "--help"
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "cyclopts" in loaded
    assert not loaded & {"aiohttp", "asyncio", "markdown_it", "numpy", "pydantic", "yaml"}


async def test_a_dash_is_standard_input_whose_paths_start_here(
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
