from orchestrator.access.redaction import Redactor
from orchestrator.plan.simulation import gang_of
from orchestrator.scheduler.open_attempt import OpenAttempt
from orchestrator.status import State
from tests.support.specs import begin_attempt, plan_of, record_of


def test_a_running_job_that_is_kept_in_less_memory_is_stored_and_shown_the_same():
    plan = plan_of()
    job = begin_attempt(record_of("preview"), plan).model_copy(update={"state": State.RUNNING})
    attempt, whole = OpenAttempt(job, plan, gang_of(plan), Redactor()), job.model_copy(deep=True)
    attempt.remember(job)
    assert attempt.job.model_copy(update={"priority": 7}).priority == 7
    assert not attempt.job.attempt.model_fields_set
    assert attempt.job == whole
    assert attempt.job.model_dump_json() == whole.model_dump_json()
    assert attempt.job.to_public_json() == whole.to_public_json()
