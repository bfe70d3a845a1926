import json

import pytest
import yaml

from orchestrator import InvalidInput
from orchestrator.spec import read_jobs
from orchestrator.spec.like_jobs import JobReader

SETTINGS = [
    {"main": "a.py"},
    {"main": "a.py", "executor": {"memory": "4Gi"}},
    {"main": "a.py", "executor": {"memroy": "4Gi"}},
    {"main": "a.py", "sparkConf": {"spark.app.name": "etl", "not.sparks": "warns"}},
    {"main": "a.py", "apiVersion": "v1"},
    {"main": "a.py", "env": {"HALF": "\ud800"}},
    {},
]
OWN = [
    {},
    {"name": "one", "args": ["--day", 1]},
    {"name": None, "args": "alone"},
    {"name": "two\nlines"},
    {"args": {"not": "a list"}},
    {"args": ["x"] * 6000},
]


def outcome(read, data):
    try:
        file = read(data)
    except InvalidInput as error:
        return error.to_json()
    return [job.to_json() for job in file.jobs], file.warnings


@pytest.mark.parametrize("write", [json.dumps, yaml.safe_dump])
def test_it_says_what_a_first_reading_says_whatever_it_has_read_before(write):
    reader = JobReader()
    for data in [write(settings | own).encode() for own in OWN for settings in SETTINGS]:
        assert outcome(reader.read, data) == outcome(read_jobs, data)


def test_like_jobs_are_read_once():
    reader = JobReader()
    one, other = (reader.read(b"{main: a.py, env: {A: b}, name: %d}" % n).jobs[0] for n in (1, 2))
    assert (one.name, other.name) == ("1", "2")
    assert one.env is other.env
