"""Rendered applications, on a real API server."""

import pytest
import yaml

from orchestrator.backends.operator.application import collection, render
from orchestrator.plan import make_plan
from orchestrator.spec import Config, read_jobs
from orchestrator.spec.parsers import values
from tests.support.shared import UPSTREAM, needs_upstream
from tests.support.specs import plan_of

pytestmark = pytest.mark.asyncio(loop_scope="session")

EXAMPLES = sorted((UPSTREAM / "examples").glob("*.yaml")) or [None]
# A pod's securityContext has no such fields. One example sets them, and draws a warning.
NOT_A_PODS = ("capabilities", "allowPrivilegeEscalation")


async def stored(plane, application):
    path = f"{collection('default')}?dryRun=All&fieldValidation=Strict"
    answer = await plane.request("POST", path, application)
    assert answer["spec"] == application["spec"]
    return answer["spec"]


def holds(whole, part):
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return all(any(holds(each, item) for each in whole) for item in part)
    return str(whole) == str(part)


@needs_upstream
@pytest.mark.parametrize("file", EXAMPLES, ids=lambda file: file and file.stem)
async def test_each_of_the_operators_examples_is_accepted_with_no_setting_lost(plane, file):
    text = file.read_text().replace("{IMAGE_REGISTRY}/{IMAGE_REPOSITORY}/", "")
    given = list(yaml.safe_load_all(text))[-1]["spec"]
    plan = make_plan(Config(), read_jobs(text.encode()).jobs[0])
    spec = await stored(plane, render(plan))

    assert plan.policy.cleanup_after == given.pop("timeToLiveSeconds", 0)
    volumes = given.pop("volumes", [])
    for name in ("driver", "executor"):
        role, template = given.pop(name), spec[name]["template"]
        own = role.pop("template", {})
        for field in NOT_A_PODS:
            own.get("spec", {}).get("securityContext", {}).pop(field, None)
        spark = {
            field: role.pop(field) for field in ("securityContext", "volumeMounts") if field in role
        }
        assert holds(template, own)
        assert holds(template["metadata"]["labels"], role.pop("labels", {}))
        assert holds(template["spec"], {"containers": [spark]})
        assert holds(template["spec"].get("volumes", []), volumes)
        sizes = {field: values.size(role[field]) for field in role if field.startswith("memory")}
        assert holds(spec[name], role | sizes)
    assert holds(spec, given)


@pytest.mark.parametrize("main", ["local:///a.py", "local:///a.jar", "local:///a.R"])
async def test_every_kind_of_dependency_keeps_its_own_list(plane, main):
    deps = {
        "pyFiles": ["s3a://other/lib.zip"],
        "files": ["https://example.com/rates.csv"],
        "jars": ["local:///opt/extra.jar"],
        "archives": ["s3a://other/env.tar.gz#env"],
        "packages": ["org.example:lib:1.0"],
    }
    dynamic = {"enabled": True, "maxExecutors": 5, "shuffleTrackingTimeout": 60000}
    fields = {"memoryOverheadFactor": 0.2, "pythonVersion": 3, "dynamicAllocation": dynamic}
    plan = plan_of(main=main, deps=deps, executor={"gpu": {"quantity": 1}}, **fields)
    spec = await stored(plane, render(plan))
    assert spec["deps"] == deps
    assert (spec["memoryOverheadFactor"], spec["pythonVersion"]) == ("0.2", "3")
    assert spec["dynamicAllocation"] == {**dynamic, "shuffleTrackingEnabled": True}
    assert "instances" not in spec["executor"]
    limits = spec["executor"]["template"]["spec"]["containers"][0]["resources"]["limits"]
    assert limits == {"nvidia.com/gpu": "1"}


async def test_a_label_that_the_roles_differ_in_stays_off_the_application():
    plan = plan_of(labels={"team": "data", "tier": "low"}, driver={"labels": {"tier": "high"}})
    assert set(render(plan)["metadata"]["labels"]) == {
        "team",
        "berth.dev/job-id",
        "berth.dev/attempt",
    }
