"""A remedy names the field that the user wrote, and following it in their own file works."""

import pytest

from orchestrator.errors import InvalidInput
from orchestrator.spec import Job
from tests.orchestrator.check.jobs import check, in_pod, manifest, promised_verdict, read
from tests.orchestrator.check.remedies.following import remedy_for
from tests.simulator.objects import away_from, node, priority_class, quota, requiring, taint

SSD = node("a", 8, "32Gi", labels={"disk": "ssd"})
CONF = "spark.kubernetes.driver.node.selector"
SIDECAR = {"name": "proxy", "image": "proxy"}


def in_template(**spec):
    return {"template": {"spec": spec}}


def selecting(key, value):
    """Return, by the path that a remedy must name, a job and a config that have one selector."""
    entry = {key: value}
    rule = {"nodeSelector": entry}
    return {
        "podTemplate.spec.nodeSelector": (in_pod(**rule), {}),
        "driver.podTemplate.spec.nodeSelector": ({"driver": in_pod(**rule)}, {}),
        "sparkConf": ({"sparkConf": {f"{CONF}.{key}": value}}, {}),
        "spec.nodeSelector": (manifest(**rule), {}),
        "spec.driver.nodeSelector": (manifest(driver=rule), {}),
        "spec.driver.template.spec.nodeSelector": (manifest(driver=in_template(**rule)), {}),
        "spec.sparkConf": (manifest(sparkConf={f"{CONF}.{key}": value}), {}),
        "defaults.podTemplate.spec.nodeSelector": ({}, {"defaults": in_pod(**rule)}),
        "queues.default.defaults.driver.podTemplate.spec.nodeSelector": (
            manifest(),
            {"queues": {"default": {"defaults": {"driver": in_pod(**rule)}}}},
        ),
        "plugins.k8s.default-node-selector": (
            {},
            {"plugins": {"k8s": {"default-node-selector": entry}}},
        ),
        "plugins.spark.spark-config-default": (
            {},
            {"plugins": {"spark": {"spark-config-default": {f"{CONF}.{key}": value}}}},
        ),
    }


@pytest.mark.parametrize("path", selecting("x", "y"))
def test_a_selector_is_removed_where_it_was_written(path):
    job, config = selecting("x", "y")[path]
    remedy = remedy_for(job, [SSD], config)
    assert (f"from `{path}`." in remedy, promised_verdict(remedy)) == (True, "fits")
    assert f"'s {path}" in check(job, [SSD], config).reasons[0].message


@pytest.mark.parametrize("path", selecting("x", "y"))
def test_a_selector_is_corrected_once_and_in_the_job(path):
    job, config = selecting("disk", "sdd")[path]
    remedy = remedy_for(job, [SSD], config)
    assert (remedy.count(": ssd"), promised_verdict(remedy)) == (1, "fits")
    assert ("template:" in remedy, "In the config" in remedy) == (".template." in path, False)


def test_both_spellings_of_a_selector_are_corrected():
    job = {"driver": in_pod(nodeSelector={"disk": "sdd"}), "sparkConf": {f"{CONF}.disk": "sdd"}}
    assert remedy_for(job, [SSD]).count(": ssd") == 2


def test_a_role_s_own_selector_goes_and_the_shared_one_that_it_overrode_stays():
    job = in_pod(nodeSelector={"x": "y"}) | {"driver": in_pod(nodeSelector={"x": "z"})}
    new = node("a", labels={"x": ""}), node("b", labels={"x": "y"})
    assert "`podTemplate" not in remedy_for(job, list(new))


# A part of a pod's spec, the role's field for it, and a cluster that it keeps the job off.
SETTINGS = {
    "nodeSelector": ("nodeSelector", {"x": "y"}, [SSD]),
    "tolerations": (
        "tolerations",
        [{"key": "a", "operator": "Exists"}],
        [node("a", taints=[taint("b")])],
    ),
    "affinity": ("affinity", requiring([("disk", "Exists"), ("x", "Exists")]), [SSD]),
    "priorityClassName": ("priorityClassName", "nightyl", [SSD, priority_class("nightly", 1)]),
    "containers": ("sidecars", [SIDECAR], [SSD, quota({"cpu": "9"})]),
    "initContainers": ("initContainers", [SIDECAR], [SSD, quota({"cpu": "9"})]),
}


@pytest.mark.parametrize("places", [["field"], ["template"], ["field", "template"]], ids="+".join)
@pytest.mark.parametrize("part", SETTINGS)
def test_a_spark_application_s_setting_may_be_in_a_field_or_the_template(part, places):
    field, value, objects = SETTINGS[part]
    own = [{"name": "main"}, *value] if part == "containers" else value
    driver = ({field: value} if "field" in places else {}) | (
        in_template(**{part: own}) if "template" in places else {}
    )
    remedy = remedy_for(manifest(driver=driver), objects)
    assert promised_verdict(remedy) == "fits"
    if len(places) == 1:
        assert ("template" in remedy) == (places == ["template"])


def test_of_two_affinities_the_field_s_is_named_as_it_replaces_the_template_s():
    driver = in_template(affinity=requiring([("x", "Exists")]))
    driver |= {"affinity": away_from({"spark-role": "executor"})}
    remedy = remedy_for(manifest(driver=driver), [SSD])
    assert "from `spec.driver.affinity.podAntiAffinity`" in remedy
    assert ("template" in remedy, promised_verdict(remedy)) == (False, "fits")


def test_where_a_setting_was_written_survives_the_job_s_json():
    _, job = read(manifest(driver=in_template(nodeSelector={"x": "y"})))
    sent = Job.model_validate(job.to_json())
    assert sent.written_in == ("driver.template.spec.nodeSelector.x",)
    assert "writtenIn" not in read(manifest(driver={"nodeSelector": {"x": "y"}}))[1].to_json()


def test_no_fault_suggests_the_fields_that_say_where_a_setting_was_written():
    with pytest.raises(InvalidInput) as caught:
        read({"zzz": 1})
    (fault,) = caught.value.faults
    assert ("sparkConf" in fault.fix, "written" in fault.fix) == (True, False)
