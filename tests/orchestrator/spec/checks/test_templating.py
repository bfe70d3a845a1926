import orjson
import pytest

from orchestrator.spec import Config, read_jobs
from orchestrator.spec.read.livy import read_batch
from tests.support.manifests import HEAD, read_spec
from tests.support.specs import MAIN, refusal_of


@pytest.mark.parametrize(
    "spec",
    [
        'mainClass: "{{ params.class }}"',
        'executor: {memory: "{{ .Values.memory }}"}',
        'executor: {instances: "${EXECUTORS}"}',
        'executor: {image: "spark:{{ tag }}"}',
        'driver: {serviceAccount: "{% if a %}b{% endif %}"}',
        'driver: {labels: {day: "{{ ds }}"}}',
        'dynamicAllocation: {enabled: "{{ on }}"}',
        'sparkConf: {spark.eventLog.dir: "s3a://{{ var.value.bucket }}/events"}',
        'sparkConf: {spark.network.timeout: "{{ timeout }}"}',
        'hadoopConf: {fs.s3a.endpoint: "{{ endpoint }}"}',
        'deps: {pyFiles: ["{{ files }}"]}',
        'deps: {jars: ["s3a://${BUCKET}/a.jar"]}',
    ],
)
def test_a_placeholder_that_makes_a_value_wrong_is_named_once(spec):
    (fault,) = refusal_of(read_spec, spec).splitlines()
    assert "This holds an unrendered" in fault


@pytest.mark.parametrize("written", ["etl", MAIN])
def test_so_is_one_in_the_name_or_the_main_file(written):
    text = HEAD.replace(written, '"a-{{ ds }}"')
    (fault,) = refusal_of(read_jobs, text.encode()).splitlines()
    assert "unrendered {{ ds }}" in fault


def test_text_that_may_be_a_template_stays():
    file = read_spec("""
        arguments: ["{{ ds }}", "${HOME}"]
        sparkConf:
          spark.ui.custom.executor.log.url: "https://logs/{{APP_ID}}/{{KUBERNETES_POD_NAME}}"
          spark.hadoop.tmp.dir: "/tmp/${user.name}"
          spark.app.greeting: "Hello {{ name }}"
        driver:
          javaOptions: "-Xlog:gc:/tmp/{{APP_ID}}.log"
          annotations: {vault/template: '{{ with secret "db" }}{{ .Data.key }}{{ end }}'}
          env: [{name: FORMAT, value: "{{ level }}: {{ message }}"}]
    """)
    assert (file.jobs[0].args, file.warnings) == (("{{ ds }}", "${HOME}"), ())


def test_a_tools_variable_in_the_jobs_own_text_draws_a_warning():
    file = read_spec("""
        sparkConf: {spark.app.day: "{{ ds }}"}
        driver: {env: [{name: BUCKET, value: "{{ .Values.bucket }}"}]}
    """)
    assert [each.field for each in file.warnings] == [
        "spec.sparkConf.spark.app.day",
        "spec.driver.env[0]",
    ]


@pytest.mark.parametrize(
    ("image", "count"),
    [
        ("<registry>/spark:4", 1),
        ("team/My-Spark:4", 1),
        ("Registry.example.com:5000/team/spark_job:V4@sha256:ab12", 0),
    ],
)
def test_an_image_that_no_registry_could_have_draws_a_warning(image, count):
    assert len(read_spec(f"driver: {{image: '{image}'}}").warnings) == count


def test_a_livy_batch_is_checked_alike_under_its_own_names():
    conf = {"spark.executor.extraJavaOptions": "-Xmx1g"}
    batch = orjson.dumps({"file": MAIN, "className": "{{ main }}", "conf": conf})
    faults = refusal_of(read_batch, batch, Config())
    assert "conf.spark.executor.extraJavaOptions: Spark refuses -Xmx" in faults
    assert "className: This holds an unrendered" in faults
