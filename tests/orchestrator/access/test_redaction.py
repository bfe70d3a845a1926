import json
from urllib.parse import quote, quote_plus

import orjson
import pytest

from orchestrator import Reason
from orchestrator.access.redaction import Redactor, without_secrets
from orchestrator.plan import explain, make_plan
from orchestrator.plan.serialization import plan_from_json, plan_to_json
from orchestrator.spec import read_config
from tests.support.specs import job_of, plan_of, pod_spec

V = "Zq7-hush-9x"
KEY_LINES = [
    f"MIIEv{n}" + "QIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cK" for n in "123"
]
PEM = "\n".join(["-----BEGIN PRIVATE KEY-----", *KEY_LINES, "-----END PRIVATE KEY-----\n"])
ACCOUNT = {"type": "service_account", "project_id": "sales-1234", "private_key": PEM}


def args(*items):
    return {"args": list(items)}


def env(**variables):
    return {"env": variables}


def java(options):
    return {"driver": {"javaOptions": options}}


def shown_config(fields, config=b"{}", environ=None):
    config, job = read_config(config, environ=environ or {}).config, job_of(**fields)
    origins = without_secrets(explain(config, job), make_plan(config, job))
    return orjson.dumps([each.value for each in origins]).decode()


def logged(fields, output):
    return Redactor.for_plan(plan_of(**fields)).text(output)


NAMES = "DB_PASS", "MYSQL_PWD", "PGPASSWORD", "PSEUDONYM_KEY", "GOOGLE_CREDENTIALS_JSON", "apiKey"
NAMES += "DB_PASSWORD_PROD", "SECRET_KEY_BASE", "GITHUB_TOKEN", "HASH_SALT", "REDIS_AUTH"
# What the job has, and the secret in it.
SECRETS = [
    *((env(**{name: V}), V) for name in NAMES),
    (env(DB_PASS="swordfish"), "swordfish"),
    (env(DB_PASS="20240917"), "20240917"),
    (env(AWS_SECRET_ACCESS_KEY="/wJalrXUtnFEMI/K7MDENG/bPx"), "/wJalrXUtnFEMI/K7MDENG/bPx"),
    ({"sparkConf": {"spark.hadoop.fs.azure.account.key.lake.dfs.core.windows.net": V}}, V),
    *((args(flag, V), V) for flag in ("--password", "--private-key", "-token", "--db-pass")),
    *((args(f"{flag}={V}"), V) for flag in ("--private-key", "--credentials", "pwd")),
    (args("--password=zebra quartz vixen"), "zebra quartz vixen"),
    (args("--password=[zebra]quartz"), "[zebra]quartz"),
    (args("--conf", f"spark.db.password={V}"), V),
    (args("-c", f"load --password {V} --day 3"), V),
    (args("-H", f"Authorization: Bearer {V}"), V),
    (args(f'curl -H "X-Api-Key:{V}" localhost'), V),
    (env(HEADERS=json.dumps({"Authorization": f"Basic {V}"})), V),
    (args(json.dumps({"db": {"user": "etl", "password": 'zebra"quartz'}})), 'zebra"quartz'),
    (args(json.dumps({"options": json.dumps({"client_secret": V})})), V),
    (args(f"<db><password>{V}</password></db>"), V),
    (java(f"-Xss4m -Dapp.private.key={V} -Dmode=fast"), V),
    (java("-Ddb.password=zebra&quartz;vixen -Dmode=fast"), "zebra&quartz;vixen"),
    (java("-Ddb.password='zebra quartz'"), "zebra quartz"),
    *(
        (args(url.format(password)), password)
        for password in ("zebra&quartz", "zebra@quartz", "zebra/quartz", "zebra@quartz/vixen")
        for url in (
            "postgresql://etl:{}@db:5432/sales",
            "jdbc:postgresql://db:5432/sales?user=etl&password={}&ssl=true",
            "jdbc:sqlserver://db:1433;user=etl;password={};encrypt=true",
            "jdbc:oracle:thin:etl/{}@//db:1521/sales",
            "etl/{}@sales",
            "etl:{}@tcp(db:3306)/sales",
        )
    ),
    (args("postgresql://etl:zebra%40quartz@db/sales"), "zebra@quartz"),
    (args("Server=db;Pwd={zebra;quartz};Uid=etl"), "zebra;quartz"),
    (args(f"CREATE USER etl WITH PASSWORD '{V}'"), V),
    (args(f'CREATE TABLE t USING jdbc OPTIONS (user "etl", password "{V}")'), V),
    (args("--use-token", V), V),
    (args("host=db password=swordfish dbname=sales"), "swordfish"),
    (args(f"https://{V}@git.example.com/etl.git"), V),
    (args(f"https://lake.example.com/a?sv=2022&sig={V}"), V),
    (pod_spec(initContainers=[{"name": "load", "image": "a", "args": ["--token", V]}]), V),
]


@pytest.mark.parametrize(("fields", "secret"), SECRETS, ids=lambda each: str(each)[-50:])
def test_a_secret_is_hidden_in_the_config_and_in_output(fields, secret):
    parts = [secret, "zebra", "quartz", "vixen"]
    assert [part for part in parts if part in shown_config(fields)] == []
    assert logged(fields, f"using {secret}.\n") == "using [redacted].\n"


# What the job has, and what it prints.
ORDINARY = [
    (env(MAX_TOKENS="100000"), "1000000 rows, 100000 tokens"),
    (env(TOKEN_BUDGET="100000", TOKEN_TTL="3600000ms"), "100000 for 3600000ms"),
    (env(TOKENIZER="bert-base-uncased"), "loading bert-base-uncased"),
    (args("--tokenizer", "cl100k_base", "--eos-token", "<|end|>"), "cl100k_base <|end|>"),
    (env(GOOGLE_APPLICATION_CREDENTIALS="/var/secrets/gcp.json"), "reads /var/secrets/gcp.json"),
    (args("--private-key=/home/etl/.ssh/id_rsa"), "reads /home/etl/.ssh/id_rsa"),
    (env(PASSWORD_FILE="Keys/Prod", PWD="/opt/spark/work-dir"), "Keys/Prod /opt/spark/work-dir"),
    (env(USE_TOKEN="true", AUTH_TOKEN="disabled"), "true, and disabled"),
    (env(SECRET_SCOPE="production", TOKEN_TYPE="bearer"), "production bearer"),
    (args("--key", "customer_id", "--partition-key", "day-1-of-7"), "customer_id day-1-of-7"),
    (args("--use-token", "--verbose"), "--verbose"),
    (args("--use-token", "analytics", "--no-password", "events-2026"), "analytics.events-2026"),
    (env(KMS_KEY="alias/etl-key"), "encrypted with alias/etl-key"),
    (args("SELECT 1 FROM t WHERE part = 'day-1-of-7' ORDER BY key 'a-1-of-7'"), "a-1-of-7"),
    (env(DB_PASSWORD="postgres", PIN_PASSWORD="123456"), "postgresql has 91234567 rows"),
    (env(GOOGLE_CREDENTIALS_JSON=json.dumps(ACCOUNT, indent=2)), "service_account of sales-1234"),
    (args("jdbc:postgresql://db:5432/sales?user=reporting@corp"), "5432/sales?user=reporting"),
    (args("spark/node-1.example.com@EXAMPLE.COM"), "on node-1.example.com"),
]


@pytest.mark.parametrize(("fields", "output"), ORDINARY, ids=lambda each: str(each)[-50:])
def test_ordinary_output_is_left_alone(fields, output):
    assert logged(fields, output) == output


@pytest.mark.parametrize("escape", [quote, quote_plus, json.dumps, repr, ascii])
@pytest.mark.parametrize("secret", ["zebra quartz/9Z", "zebra'quartz\"9Z", "zebra\\quärtz"])
def test_a_secret_is_hidden_when_it_is_printed_escaped(secret, escape):
    assert logged(env(DB_PASS=secret), escape(secret)).strip("\"'") == "[redacted]"


def test_a_config_shows_what_surrounds_a_secret():
    url = "jdbc:postgresql://db/sales?user=etl&password={}&ssl=true"
    options = "-Xss4m -Ddb.password={} -Dmode=fast"
    toleration = {"key": "dedicated-1", "operator": "Exists"}
    image = f"apache/spark@sha256:{'0' * 64}"
    fields = args(url.format(V)) | java(options.format(V)) | pod_spec(tolerations=[toleration])
    shown = shown_config(fields | {"image": image})
    expected = url.format("[redacted]"), options.format("[redacted]"), "dedicated-1", image
    assert [each for each in expected if each not in shown] == []


@pytest.mark.parametrize(
    "fields",
    [env(SIGNER=PEM), env(TLS_KEY=PEM), env(GOOGLE_CREDENTIALS_JSON=json.dumps(ACCOUNT, indent=2))],
)
@pytest.mark.parametrize(
    "output",
    [PEM, repr(PEM), json.dumps(ACCOUNT), "".join(f"INFO {line}\n" for line in KEY_LINES)],
    ids=["as it is", "repr", "JSON", "by a logger"],
)
def test_a_secret_of_many_lines_is_hidden_however_it_is_printed(fields, output):
    assert "QIBADAN" not in shown_config(fields) + logged(fields, output)


def test_a_value_from_the_server_s_environment_is_hidden_under_any_name():
    config = b"defaults: {envFromEnv: {INNOCENT: A, AWS_REGION: B, TEAM: C}}"
    environ = {"A": V, "B": "eu-west-1", "C": "analytics"}
    plan = make_plan(read_config(config, environ=environ).config, job_of())
    redactor = Redactor.for_plan(plan_from_json(orjson.loads(orjson.dumps(plan_to_json(plan)))))
    assert redactor.text(" ".join(environ.values())) == "[redacted] eu-west-1 analytics"
    assert [each for each in environ.values() if each in shown_config({}, config, environ)] == []


def test_the_password_of_the_pip_index_is_hidden():
    config = read_config(f"pipIndex: https://etl:{V}@pip.example.com".encode()).config
    plan = make_plan(config, job_of(deps={"pip": ["requests"]}))
    assert Redactor.for_plan(plan).text(V) == "[redacted]"


def test_every_text_of_a_reason_is_redacted():
    reason = Redactor.for_plan(plan_of(**env(DB_PASS=V))).reason(Reason("code", V, V, V))
    assert reason == Reason("code", *["[redacted]"] * 3)


def test_secrets_are_known_by_their_names_and_within_urls_and_options():
    conf = {
        "spark.hadoop.fs.s3a.secret.key": "first-1",
        "spark.driver.extraJavaOptions": "-Dstore.password=second-2 -Dmode=visible",
        "spark.authenticate.secretBitLength": "256",
    }
    variables = {
        "URL": "jdbc://u:third-3@db/visible",
        "FROM": {"secret": "s", "key": "k"},
        "MODE": "visible",
    }
    redactor = Redactor.for_plan(plan_of(sparkConf=conf, env=variables), {"FROM": "fourth-4"})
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
    shown = without_secrets(explain(config, job), make_plan(config, job))
    assert [each for each in shown if "hush" in str(each.value)] == []
    assert [n for n in range(1, 11) if f"seen-{n}".encode() not in orjson.dumps(shown)] == []
