"""tests/orchestrator/check/test_dry_run.py shows that a real API server admits these pods."""

from orchestrator.plan import explain
from tests.support.servers import config_of
from tests.support.specs import job_of, plan_of, pod_of, pod_spec, refusal_of, spark_of

RESTRICTED = {"defaults": {"podSecurity": "restricted"}}
CONTAINER = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}


def test_it_covers_every_container_of_both_roles():
    others = pod_spec(
        containers=[{"name": "proxy", "image": "proxy"}],
        initContainers=[{"name": "wait", "image": "shell"}],
    )
    for role, count in (("driver", 4), ("executor", 3)):
        spec = pod_of(role, RESTRICTED, main="job.py", **others)["spec"]
        containers = [*spec["containers"], *spec["initContainers"]]
        assert [each["securityContext"] for each in containers] == [CONTAINER] * count
        assert spec["securityContext"] == {
            "runAsNonRoot": True,
            "runAsUser": 185,
            "seccompProfile": {"type": "RuntimeDefault"},
        }


def test_the_values_of_any_layer_win():
    profile = {"type": "Localhost", "localhostProfile": "spark.json"}
    platform = pod_spec(securityContext={"runAsUser": 1001, "seccompProfile": profile})
    own = {"allowPrivilegeEscalation": True, "capabilities": {"drop": ["NET_RAW"]}}
    job = pod_spec(containers=[{"name": "spark", "securityContext": own}])
    pod = pod_of("driver", {"defaults": platform}, podSecurity="restricted", **job)
    context = pod["spec"]["securityContext"]
    assert (context["runAsUser"], context["seccompProfile"]) == (1001, profile)
    assert spark_of(pod)["securityContext"] == own | {"capabilities": {"drop": ["NET_RAW", "ALL"]}}


def test_it_adds_nothing_that_contradicts_a_container_that_runs_as_root():
    own = {"runAsUser": 0, "privileged": True}
    job = pod_spec(initContainers=[{"name": "mount", "image": "fuse", "securityContext": own}])
    (container,) = pod_of("driver", RESTRICTED, **job)["spec"]["initContainers"]
    added = {"runAsNonRoot": False, "capabilities": {"drop": ["ALL"]}}
    assert container["securityContext"] == own | added


def test_a_job_can_turn_it_off():
    assert plan_of(RESTRICTED, podSecurity="none") == plan_of()


def test_the_config_view_names_the_setting_as_the_source():
    sources = {each.path: each.source for each in explain(config_of(**RESTRICTED), job_of())}
    assert sources["podSecurity"] == "defaults"
    assert sources["executor.spec.securityContext.runAsUser"] == "defaults.podSecurity"


def test_another_level_is_refused_with_the_choices():
    assert "restricted" in refusal_of(job_of, podSecurity="baseline")
