import orjson

from orchestrator.access.redaction import Redactor, without_secrets
from orchestrator.plan import explain, make_plan
from orchestrator.spec import read_config
from tests.support.specs import job_of, plan_of, pod_spec


def test_secrets_are_known_by_their_names_and_within_urls_and_options():
    conf = {
        "spark.hadoop.fs.s3a.secret.key": "first-1",
        "spark.driver.extraJavaOptions": "-Dstore.password=second-2 -Dmode=visible",
        "spark.authenticate.secretBitLength": "256",
    }
    env = {
        "URL": "jdbc://u:third-3@db/visible",
        "FROM": {"secret": "s", "key": "k"},
        "MODE": "visible",
    }
    redactor = Redactor.for_plan(plan_of(sparkConf=conf, env=env), {"FROM": "fourth-4"})
    hidden = redactor.hide(b"first-1 second-2 third-3 fourth-4 visible 256")
    assert hidden == b"[redacted] " * 4 + b"visible 256"


def test_a_config_shows_no_secret_wherever_it_was_put():
    platform = b"defaults: {envFromEnv: {INNOCENT: OURS}}"
    config = read_config(platform, environ={"OURS": "hush"}).config
    header = {"name": "Authorization", "value": "Bearer hush"}
    sidecar = {
        "name": "token-refresher",
        "image": "seen-1",
        "args": ["--api-key", "hush", "--mode", "seen-2"],
        "env": [{"name": "TOKEN", "value": "hush"}],
        "readinessProbe": {"httpGet": {"port": 80, "httpHeaders": [header]}},
    }
    volumes = [
        {"name": "a", "secret": {"secretName": "seen-3"}},
        {"name": "b", "csi": {"driver": "d", "volumeAttributes": {"password": "hush"}}},
    ]
    job = job_of(
        main="https://example.com/seen-4.py?X-Amz-Signature=hush",
        args=["--password", "hush", "--token=hush", '{"secret": "a hush"}', "hush-again", "seen-5"],
        env={"PASSWORD": "hush-again", "DB": {"secret": "seen-6", "key": "password"}},
        sparkConf={
            "spark.hadoop.fs.azure.account.key.store": "hush",
            "spark.db": "jdbc:postgresql://seen-7:hush@db/a",
            "spark.jaas": 'Plain required username="seen-8" password="a hush";',
        },
        deps={"pip": ["git+https://hush@example.com/seen-9"]},
        imagePullSecrets=["seen-10"],
        driver={"podTemplate": {"metadata": {"annotations": {"example.com/token": "hush"}}}},
        **pod_spec(containers=[sidecar], volumes=volumes),
    )
    shown = without_secrets(explain(config, job), make_plan(config, job), config)
    assert [each for each in shown if "hush" in str(each.value)] == []
    assert [n for n in range(1, 11) if f"seen-{n}".encode() not in orjson.dumps(shown)] == []
