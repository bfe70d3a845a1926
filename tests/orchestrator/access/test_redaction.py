from orchestrator import Reason
from orchestrator.access.redaction import Redactor, for_others
from tests.support.specs import plan_of, record_of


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


def test_others_see_why_a_job_failed_but_nothing_of_its_log():
    message = (
        "Attempt 1 failed. The driver exited with status 1: KeyError: 'day'\nIts last lines:\nday"
    )
    job = for_others(record_of(reason=Reason("driver_failed", message, "Mend it.")))
    assert job.reason.message == "Attempt 1 failed. The driver exited with status 1."
