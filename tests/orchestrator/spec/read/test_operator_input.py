import pytest

from orchestrator.plan import predict_pod
from orchestrator.spec import read_jobs
from tests.support.manifests import manifest_text, marked_lines, plan_text, read_spec
from tests.support.specs import refusal_of

K8S = "spark.kubernetes"


@pytest.mark.parametrize(
    ("loser", "winner"),
    [
        ("sparkConf: {spark.hadoop.a: loses}", "hadoopConf: {a: wins}"),
        ("sparkConf: {spark.driver.extraJavaOptions: loses}", "driver: {javaOptions: wins}"),
        (f"sparkConf: {{{K8S}.driver.container.image: loses}}", "driver: {image: wins}"),
        (f"sparkConf: {{{K8S}.driver.label.a: loses}}", "driver: {labels: {a: wins}}"),
        (f"sparkConf: {{{K8S}.node.selector.a: loses}}", "nodeSelector: {a: wins}"),
        (f"sparkConf: {{{K8S}.driverEnv.A: loses}}", "driver: {env: [{name: A, value: wins}]}"),
        (
            f"sparkConf: {{{K8S}.authenticate.driver.serviceAccountName: loses}}",
            "driver: {serviceAccount: wins}",
        ),
        (
            f"sparkConf: {{{K8S}.driver.secrets.a: /loses}}",
            "driver: {secrets: [{name: a, path: /wins}]}",
        ),
        (
            "driver: {template: {metadata: {labels: {a: loses}}}}",
            f"sparkConf: {{{K8S}.driver.label.a: wins}}",
        ),
    ],
)
def test_of_two_that_disagree_the_operators_winner_counts(loser, winner):
    text = manifest_text(f"{loser}  # here\n{winner}\n")
    assert [each.line for each in read_jobs(text.encode()).warnings] == marked_lines(text)
    plan = plan_text(text)
    result = str((predict_pod(plan, "driver"), plan.conf))
    assert "wins" in result
    assert "loses" not in result


def test_the_confs_pull_policy_wins():
    spec = f"imagePullPolicy: Never\nsparkConf: {{{K8S}.container.image.pullPolicy: Always}}"
    assert plan_text(manifest_text(spec)).image_pull_policy == "Always"


def test_two_sizes_that_disagree_are_refused():
    spec = "executor: {cores: 2}\nsparkConf: {spark.executor.cores: '4'}"
    assert "disagrees with `executor.cores`" in refusal_of(read_spec, spec)


def test_an_allocation_that_is_not_enabled_is_left_out():
    spec = "dynamicAllocation: {minExecutors: 7}\nsparkConf: {spark.dynamicAllocation.enabled: on}"
    assert [each.field for each in read_spec(spec).warnings] == ["spec.dynamicAllocation"]
    assert plan_text(manifest_text(spec)).instances == 1


def test_empty_text_and_commas_mean_what_they_do_to_the_operator():
    file = read_spec("""
        imagePullPolicy: ""
        driver: {image: "", serviceAccount: ""}
        deps: {packages: ["a:b:1, c:d:2"]}
    """)
    assert (file.jobs[0].deps.packages, file.warnings) == (("a:b:1", "c:d:2"), ())


def test_a_key_in_the_wrong_case_is_left_out_as_spark_would():
    file = read_spec("sparkConf: {spark.executor.memoryoverhead: 2g}")
    assert file.jobs[0].spark_conf == {}
    assert "`spark.executor.memoryOverhead`" in file.warnings[0].fix


def test_what_changes_nothing_draws_no_warning():
    file = read_spec("""
        restartPolicy: {type: OnFailure, onFailureRetries: 3, onSubmissionFailureRetries: 5}
        sparkConf: {spark.master: "k8s://https://kubernetes", spark.submit.deployMode: cluster}
    """)
    older = read_jobs(manifest_text("").replace("4.0.0", "3.1.1").encode())
    assert file.warnings == older.warnings == ()
