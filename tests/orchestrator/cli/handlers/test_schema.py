import json

import jsonschema
import pytest


@pytest.mark.parametrize(
    ("kind", "good"), [("job", {"main": "job.py"}), ("config", {"backend": "direct"})]
)
async def test_the_schema_takes_a_good_file_and_refuses_an_unknown_field(call, kind, good):
    validator = jsonschema.Draft202012Validator(json.loads((await call("schema", kind)).out))
    assert validator.is_valid(good)
    assert not validator.is_valid(good | {"misspelt": 1})
