"""Runs the commands that each example's workload gives in its opening comment."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

EXAMPLES = Path(__file__).parents[3] / "examples"


def simulate(example, *flags, index=0, seed="0"):
    commands = re.findall(r"# +berth ([^#\n]+)", (EXAMPLES / example / "workload.yaml").read_text())
    return subprocess.run(
        [sys.executable, "-m", "orchestrator", *commands[index].split(), *flags],
        cwd=EXAMPLES / example,
        env={**os.environ, "PYTHONHASHSEED": seed},
        capture_output=True,
        text=True,
        check=False,
    )


def test_the_burst_deadlocks_without_gang_admission():
    done = simulate("deadlock")
    assert done.returncode == 1, done.stderr
    assert done.stdout.startswith("40 jobs: 0 finished, 40 stuck")


def test_the_burst_finishes_through_the_queue():
    done = simulate("deadlock", "-o", "json", index=1)
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert (result["jobs"], result["finished"], result["stuck"]) == (40, 40, 0)
    assert result["makespanSeconds"] == 10 * 315  # Four jobs of five cores at a time, on 24.


def test_spot_jobs_finish_on_demand_with_the_same_output_in_every_process(tmp_path):
    first, second = (
        simulate("spot-fallback", "-o", "json", "--html", tmp_path / seed, seed=seed)
        for seed in "12"
    )
    assert first.returncode == 0, first.stderr
    result = json.loads(first.stdout)
    assert (result["finished"], result["spotFallbacks"], result["nodesLost"]) == (4, 4, 2)
    assert first.stdout == second.stdout
    assert (tmp_path / "1").read_bytes() == (tmp_path / "2").read_bytes()


def test_spreading_the_nightly_schedules_ends_the_waits_and_the_skipped_slot():
    together, spread = (
        json.loads(simulate("nightly", "-o", "json", index=n).stdout) for n in (0, 1)
    )
    assert (together["mostWaiting"]["jobs"], together["schedules"]["stock"]["skipped"]) == (3, 1)
    assert (spread["mostWaiting"], spread["schedules"]["stock"]["skipped"]) == (None, 0)


def test_every_report_shows_both_clusters_and_why_a_job_moved(tmp_path):
    done = simulate("two-clusters", "-o", "json", "--html", tmp_path / "page")
    assert done.returncode == 0, done.stderr
    result, page = json.loads(done.stdout), (tmp_path / "page").read_text()
    figures = {
        name: (it["jobs"], it["attempts"], it["nodes"], it["nodesLost"])
        for name, it in result["clusters"].items()
    }
    assert figures == {"east": (4, 5, 2, 1), "west": (4, 4, 2, 0)}
    first, second = result["timelines"][0]["dispatches"]
    assert (first["cluster"], second["cluster"], result["spotFallbacks"]) == ("east", "west", 0)
    shown = first["detail"], "<td>west</td>", "<b>east/spot-1", "<small>billing, west, finished"
    assert [it for it in shown if it not in page] == []
