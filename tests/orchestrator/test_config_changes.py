import json

import pytest

from orchestrator.config_changes import (
    changed_settings,
    config_digest,
    needing_restart,
    without_restart,
)
from tests.support.servers import config_of

TLS = {"cert": "a.crt", "key": "a.key"}
TYPE = {"name": "a", "capacity": {"cpu": 2, "memory": "8Gi"}}


@pytest.mark.parametrize(
    ("old", "new", "changes"),
    [
        ({"startTimeout": "1m"}, {"startTimeout": 60, "maxStarting": 200}, {}),
        ({"queues": {"a": {}, "b": {}}}, {"queues": {"b": {}, "a": {}}}, {}),
        ({}, {"maxRunning": 4, "allow": ["local"]}, {"changed": ["allow", "maxRunning"]}),
        (
            {"queues": {"a": {}, "b": {}}},
            {"queues": {"b": {"weight": 2}, "c": {}}},
            {"added": ["queues.c"], "changed": ["queues.b"], "removed": ["queues.a"]},
        ),
        ({}, {"defaults": {"retries": 0}}, {"changed": ["defaults.retries"]}),
        (
            {"defaults": {"env": {"A": "1", "B": "$(A)"}}},
            {"defaults": {"env": {"B": "$(A)", "A": "1"}}},
            {"changed": ["defaults.env"]},
        ),
    ],
    ids=["spelling", "order of queues", "scalars", "queues", "zero for unset", "order of env"],
)
def test_changes_are_named(old, new, changes):
    assert changed_settings(config_of(**old), config_of(**new)) == changes


@pytest.mark.parametrize(
    ("running", "wanted", "names"),
    [
        ({}, {"database": "sqlite:///other.db", "tls": TLS}, ["database", "tls"]),
        ({"tls": TLS}, {}, ["tls"]),
    ],
)
def test_what_needs_a_restart_is_named_and_keeps_its_value(running, wanted, names):
    old, new = config_of(**running), config_of(**wanted, maxRunning=3)
    assert needing_restart(old, new) == names
    assert without_restart(old, new) == config_of(**running, maxRunning=3)


@pytest.mark.parametrize(
    "edit",
    [
        {"name": "b"},
        {"labels": {"kubernetes.io/arch": "arm64"}},
        {"capacity": {"cpu": 4, "memory": "8Gi"}},
        {"allocatable": {"cpu": 1, "memory": "7Gi"}},
        {"offerings": [{"capacityType": "spot"}]},
        {"offerings": [{"capacityType": it, "price": 1} for it in ("spot", "on-demand")]},
    ],
)
def test_an_edit_of_the_instance_types_is_an_edit_of_the_config(tmp_path, edit):
    def config_with(entry):
        (file := tmp_path / "types.json").write_text(json.dumps([entry]))
        return config_of(instanceTypes=str(file))

    first, again, edited = map(config_with, (TYPE, TYPE, TYPE | edit))
    assert config_digest(first) == config_digest(again) != config_digest(edited)
    assert changed_settings(first, edited) == {"changed": ["instanceTypes"]}
