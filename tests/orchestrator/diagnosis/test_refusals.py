"""A real API server gives the messages, and each must get one code wherever Berth meets it."""

from dataclasses import dataclass, field

import pytest
import pytest_asyncio

from orchestrator.backends.operator.application import collection
from orchestrator.diagnosis import refusals
from orchestrator.diagnosis.refusals import explain_refusal, find_refusal, parse_refusal
from orchestrator.plan import make_plan, predict_pod
from tests.orchestrator.check.jobs import BASE, check, in_pod, read
from tests.orchestrator.diagnosis.attempts import observe
from tests.simulator.objects import limit_range, node, quota
from tests.support import crds
from tests.support.control_plane import ApiError, collection_path, control_plane, object_path
from tests.support.servers import event_where, server
from tests.support.specs import write_snapshot
from tests.support.stand_ins import StandInOperator

on_the_module_s_loop = pytest.mark.asyncio(loop_scope="module")

ANSWER = 'pods "exec-1" is forbidden: exceeded quota: team, requested: pods=1, limited: pods=1'
CLIENT = "KubernetesClientException: Failure executing: POST at: https://10.96.0.1/api/v1/pods. "


@pytest.mark.parametrize(
    "line",
    [
        f"{CLIENT}Message: {ANSWER}. Received status: Status(apiVersion=v1, code=403).",
        f"{CLIENT}Message: Forbidden!Service account may have been revoked. {ANSWER}",
    ],
    ids=["Spark 4", "Spark 3.5"],
)
def test_the_api_servers_own_words_are_found(line):
    assert find_refusal(f"{line}\n\tat a.B.c(B.java:1)") == ANSWER


def test_a_jobs_own_output_is_no_refusal():
    assert find_refusal('row "7" is invalid, and access is forbidden') is None


@dataclass(frozen=True)
class Case:
    """A job that its namespace refuses. The simulator knows of `policy`, but not of the rest."""

    code: str
    verdict: str = "never"
    job: dict = field(default_factory=dict)
    policy: dict | None = None
    labels: dict = field(default_factory=dict)


TWO_CORES = {"driver": {"cores": 2}}
OTHER_CLASS = {
    "apiVersion": "scheduling.k8s.io/v1",
    "kind": "PriorityClass",
    "metadata": {"name": "other"},
    "value": 1,
}
CASES = {
    "full-quota": Case("quota_exceeded", "wait", policy=quota({"cpu": "4"}, used={"cpu": "4"})),
    "small-quota": Case("quota_exceeded", job=TWO_CORES, policy=quota({"cpu": "1500m"})),
    "quota-on-limits": Case("quota_needs_resource", policy=quota({"limits.cpu": "9"})),
    "maximum": Case("limit_range", policy=limit_range(max={"memory": "1Gi"})),
    "minimum": Case("limit_range", policy=limit_range("Pod", min={"cpu": "2"})),
    "ratio": Case("limit_range", policy=limit_range(maxLimitRequestRatio={"cpu": "2"})),
    "default-limit": Case("limit_range", job=TWO_CORES, policy=limit_range(default={"cpu": "1"})),
    "no-account": Case("missing_service_account", job={"serviceAccount": "nobody"}),
    "no-priority-class": Case(
        "missing_priority_class", job=in_pod(priorityClassName="x"), policy=OTHER_CLASS
    ),
    "no-runtime-class": Case("missing_runtime_class", job=in_pod(runtimeClassName="x")),
    "restricted": Case("pod_security", labels={"pod-security.kubernetes.io/enforce": "restricted"}),
    "policed": Case("webhook_denied", labels={"policed": "yes"}),
    "invalid": Case("pod_refused", job=in_pod(hostname="Not_A_Name")),
}
ADMISSION = "/apis/admissionregistration.k8s.io/v1"
PODS = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}
NO_PODS = {
    "matchConstraints": {
        "resourceRules": [PODS],
        "namespaceSelector": {"matchLabels": {"policed": "yes"}},
    },
    "validations": [{"expression": "false"}],
}


def in_namespace(name, manifest):
    if manifest is OTHER_CLASS:
        return manifest
    return manifest | {"metadata": manifest["metadata"] | {"namespace": name}}


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def refusing_plane():
    """An API server with a namespace for each case, and one whose quota has no status yet."""
    async with control_plane(service_accounts=True) as plane:
        await crds.install(plane, crds.current())
        for name, case in (*CASES.items(), ("uncounted", Case(""))):
            metadata = {"name": name, "labels": case.labels}
            await plane.create({"kind": "Namespace", "metadata": metadata})
            account = {"name": "default", "namespace": name}
            await plane.create({"kind": "ServiceAccount", "metadata": account})
            if case.policy:
                await plane.create(policy := in_namespace(name, case.policy))
                if "status" in policy:  # No controller is there to write it.
                    await plane.request("PATCH", f"{object_path(policy)}/status", policy)
        await plane.create(uncounted := in_namespace("uncounted", quota({"cpu": "4"})))
        status = {"status": {"hard": {"cpu": "4"}}}
        await plane.request("PATCH", f"{object_path(uncounted)}/status", status)
        binding = {"policyName": "no-pods", "validationActions": ["Deny"]}
        for kind, spec in (("policies", NO_PODS), ("policybindings", binding)):
            manifest = {"metadata": {"name": "no-pods"}, "spec": spec}
            await plane.request("POST", f"{ADMISSION}/validatingadmission{kind}", manifest)
        await plane.restart_api()  # It starts with all of these in its caches.
        yield plane


async def refusal_of(plane, path, manifest):
    with pytest.raises(ApiError) as raised:
        await plane.request("POST", f"{path}?dryRun=All&fieldValidation=Strict", manifest)
    return raised.value


async def refusal_of_driver(plane, job):
    pod = predict_pod(make_plan(*read(job)), "driver")
    return (await refusal_of(plane, collection_path(pod), pod)).message


async def simulated_stall(job, policy, folder):
    snapshot = write_snapshot(folder / "cluster.yaml", node("a", 8), policy)
    config = {"backend": "simulated", "namespace": job["namespace"], "placement": "off"}
    async with server(folder / "simulated", config, snapshot=snapshot) as client:
        return (await event_where(client, (await client.submit(job)).id, lambda e: e.reason)).reason


@on_the_module_s_loop
@pytest.mark.parametrize("namespace", CASES)
async def test_a_refusal_has_one_code_wherever_it_is_seen(refusing_plane, namespace, tmp_path):
    plane, case = refusing_plane, CASES[namespace]
    job = BASE | case.job | {"namespace": namespace}
    message = await refusal_of_driver(plane, job)
    from_spark = f"{CLIENT}Message: {message}. Received status: Status(apiVersion=v1)."

    def berth(backend):
        config = {"backend": backend, "namespace": namespace, "placement": "off"}
        return server(tmp_path / backend, config, kubeconfig=str(plane.kubeconfig))

    reports = {"a dry run": check(job, [node("a", 8)], admitted={"driver": message})}
    if case.policy:
        reports["the simulator"] = check(job, [node("a", 8), in_namespace(namespace, case.policy)])
    reasons = {path: report.reasons[0] for path, report in reports.items()}
    if case.policy:
        policy = in_namespace(namespace, case.policy)
        reasons["the simulated backend"] = await simulated_stall(job, policy, tmp_path)
    reasons["the driver's log"] = observe(log=f"{from_spark}\n").reason
    async with berth("direct") as client:
        reasons["Berth's create"] = (await client.wait((await client.submit(job)).id)).reason
    async with berth("operator") as client:
        operator, job_id = StandInOperator(plane, namespace), (await client.submit(job)).id
        await operator.set_state(await operator.application(job_id), "FAILED", from_spark)
        reasons["the operator's status"] = (await client.wait(job_id)).reason

    assert {path: it.code for path, it in reasons.items()} == dict.fromkeys(reasons, case.code)
    assert {report.verdict for report in reports.values()} == {case.verdict}


@on_the_module_s_loop
async def test_a_quota_that_is_not_yet_counted_is_waited_for(refusing_plane):
    message = await refusal_of_driver(refusing_plane, {"namespace": "uncounted"})
    report = check({}, [node("a", 8)], admitted={"driver": message})
    assert (report.verdict, report.reasons[0].code) == ("wait", "quota_exceeded")
    assert explain_refusal("the driver", message).code == "quota_exceeded"


@on_the_module_s_loop
async def test_a_missing_crd_is_told_from_a_missing_namespace(refusing_plane):
    application = {
        "apiVersion": "sparkoperator.k8s.io/v1beta2",
        "kind": "SparkApplication",
        "metadata": {"name": "etl"},
    }
    errors = [
        await refusal_of(refusing_plane, path, application)
        for path in (collection("default").replace("sparkoperator", "other"), collection("nowhere"))
    ]
    no_crd, no_namespace = (parse_refusal(error.message, error.status) for error in errors)
    assert isinstance(no_crd, refusals.UnknownResource)
    assert no_namespace == refusals.MissingNamespace("nowhere")


@on_the_module_s_loop
async def test_unknown_fields_are_listed_and_only_a_pod_is_pod_refused(refusing_plane):
    service = {"metadata": {"name": "etl"}, "spec": {"driver": 1, "executor": 1}}
    error = await refusal_of(refusing_plane, "/api/v1/namespaces/default/services", service)
    refusal = parse_refusal(error.message, error.status)
    assert refusal == refusals.UnknownFields(frozenset({"spec.driver", "spec.executor"}))
    assert refusal.code == "kubernetes_refused"


@pytest.mark.parametrize(
    "figures", ["cpu=2", "cpu=2, used: cpu=1, limited: cp", "?, used: ?, limited: ?"]
)
def test_a_quota_s_message_that_is_cut_short_does_not_rule_the_pod_out(figures):
    refusal = parse_refusal(f'pods "a" is forbidden: exceeded quota: team, requested: {figures}')
    assert refusal == refusals.QuotaExceeded(fits_when_empty=True)


@pytest.mark.parametrize(
    ("message", "code"),
    [
        (
            'admission webhook "validate-sparkapplication.sparkoperator.k8s.io" denied the '
            'request: failed to validate resource quota "etl/team"',
            "quota_exceeded",
        ),
        (
            'persistentvolumeclaims "a" is forbidden: maximum storage usage per '
            "PersistentVolumeClaim is 1Gi, but request is 2Gi",
            "limit_range",
        ),
    ],
)
def test_a_policy_has_its_code_when_it_refuses_something_other_than_a_pod(message, code):
    assert parse_refusal(message).code == code


def test_an_executor_that_is_too_large_for_etcd_is_found_in_the_drivers_log():
    line = f"{CLIENT}Message: etcdserver: request is too large. Received status: Status(code=500)."
    assert parse_refusal(find_refusal(line)).code == "object_too_large"
