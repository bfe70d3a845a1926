"""Berth refuses a job just if the real Spark or the real API server would."""

import orjson
import pytest
import yaml

from orchestrator.spec import Job
from orchestrator.spec.checks import conf as conf_checks
from tests.support.control_plane import ApiError, collection_path, control_plane
from tests.support.shared import ROOT
from tests.support.spark_submission import SparkRefusal, spark_submission
from tests.support.specs import MAIN, plan_of, pod_spec, refusal_of

JOBS = yaml.safe_load((ROOT / "tests" / "data" / "refusals.yaml").read_text())
REFUSED = [*JOBS["refused"], *JOBS["never starts"]]
PREFIXES = {"K": "kubernetes", "V": "kubernetes.executor.volumes"}


def conf_of(job):
    parts = ((key.split("."), value) for key, value in job.get("conf", {}).items())
    return {".".join(["spark", PREFIXES.get(key[0], key[0]), *key[1:]]): it for key, it in parts}


def pod_of(job):
    pod = job.get("pod", {})
    spark = {"name": "spark", **job.get("spark", {})}
    return pod | {"containers": [spark, *pod.get("containers", ())]}


def fields_of(job):
    return {"sparkConf": conf_of(job), **pod_spec(**pod_of(job))}


@pytest.mark.parametrize("job", JOBS["accepted"], ids=str)
def test_what_they_accept_is_planned(job):
    assert plan_of(**fields_of(job)).conf.keys() >= conf_of(job).keys() - {
        "spark.kubernetes.driver.secretKeyRef.A"  # It becomes part of the template.
    }


@pytest.mark.parametrize("job", REFUSED, ids=str)
def test_what_they_refuse_is_refused_in_a_job_and_in_defaults(job):
    assert job["says"] in refusal_of(plan_of, **fields_of(job))
    assert job["says"] in refusal_of(plan_of, {"defaults": fields_of(job)})


@pytest.mark.parametrize(
    ("conf", "accepts", "refuses"),
    [
        ({"spark.driver.maxResultSize": "2Gi"}, "4.3.0", "3.5.6"),
        ({"spark.executor.defaultJavaOptions": "-Xmx1g"}, "3.5.6", "4.3.0"),
    ],
)
def test_a_rule_holds_only_for_the_versions_that_have_it(conf, accepts, refuses):
    assert conf.items() <= plan_of(sparkConf=conf, sparkVersion=accepts).conf.items()
    assert next(iter(conf)) in refusal_of(plan_of, sparkConf=conf, sparkVersion=refuses)


def test_a_stored_job_that_is_now_refused_still_opens():
    for job in REFUSED:
        stored = Job.model_validate({"main": MAIN, **fields_of(job)})
        assert Job.model_validate(orjson.loads(orjson.dumps(stored.to_json()))) == stored


@pytest.mark.long
async def test_spark_and_the_api_server_agree(tmp_path):
    async def refusal(conf, pod):
        try:
            for each in spark.objects(conf, pod):
                each["metadata"]["namespace"] = "default"
                if each["kind"] in ("Pod", "Service", "PersistentVolumeClaim"):
                    await plane.request("POST", f"{collection_path(each)}?dryRun=All", each)
        except (SparkRefusal, ApiError) as error:
            return str(error)
        return None

    async with control_plane("--allow-privileged") as plane:
        with spark_submission(tmp_path) as spark:
            wrong = []
            for outcome, jobs in JOBS.items():
                for job in jobs:
                    found = await refusal(conf_of(job), pod_of(job))
                    if bool(found) != (outcome == "refused"):
                        wrong.append((job, found))
            for key in conf_checks.CHECKED_KEYS:
                junk = {key: "no such value"}
                is_free = key.endswith(("JavaOptions", "configMapName"))  # Until the pod starts.
                if not is_free and not await refusal(junk, pod_of({})):
                    wrong.append((junk, None))
    assert not wrong, "\n".join(map(str, wrong))
