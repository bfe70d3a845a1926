import json

import pytest
import yaml

from orchestrator.errors import InvalidInput
from orchestrator.spec import Config, read_config
from orchestrator.spec.read import instance_types

LARGE = {
    "name": "m5.large",
    "labels": {"cpus": 2},
    "capacity": {"cpu": 2, "memory": "8Gi"},
    "offerings": [{"zone": "a", "capacityType": "spot", "price": 0.04}],
}


def config_with(folder, text):
    if text is not None:
        (folder / "types").write_text(text)
    return read_config(b"namespace: a\ninstanceTypes: types", str(folder / "berth.yaml")).config


@pytest.mark.parametrize("dump", [json.dumps, yaml.safe_dump])
def test_the_file_lies_beside_the_config_and_is_read_once(tmp_path, dump):
    config = config_with(tmp_path, dump([LARGE]))
    (tmp_path / "types").unlink()
    assert config.catalogue.names == ("m5.large",)
    assert config.catalogue.prices.tolist() == [[0.04]]
    assert config.model_copy(update={"backend": "direct"}).catalogue is config.catalogue
    assert Config.model_validate(config.to_json()) == config


def test_a_config_without_it_is_written_as_before():
    assert (Config().catalogue, Config().to_json()) == (None, {})


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (None, "Cannot be read"),
        ("", "empty"),
        ("[]\n---\n[]", "2 documents"),
        ("- name: a\n  name: b", ":2: This key is given twice"),
        (json.dumps({"instanceTypes": [LARGE]}), "expected a list"),
        (json.dumps([LARGE, {"name": "b"}]), r"type 2 \(b\): capacity.cpu"),
        (json.dumps([LARGE]).replace("0.04", '"$1"'), r"\(m5.large\): offerings\[0\].price"),
        (json.dumps([LARGE]).replace("0.04", "NaN"), r"offerings\[0\].price"),
        (" " * (2**20 + 1), "over 1 MiB"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_fault_names_the_configs_line_the_file_and_the_entry(
    tmp_path, monkeypatch, text, problem
):
    monkeypatch.setattr(instance_types, "MAX_FILE_BYTES", 2**20)
    with pytest.raises(InvalidInput, match=f"berth.yaml:2.*{tmp_path}/types.*{problem}"):
        config_with(tmp_path, text)
