import pytest

from orchestrator.notifications.receivers import names_of, resolve_receivers
from tests.support.servers import config_of
from tests.support.specs import refusal_of

URL = "http://127.0.0.1:1/hidden"


def resolve(environ, **settings):
    return resolve_receivers(config_of(notify=[settings]), environ, "http://127.0.0.1:2")


def test_variables_give_the_url_and_the_secret_and_neither_is_shown():
    (receiver,) = resolve({"U": f"{URL}\n", "S": "hidden too\n"}, urlEnv="U", secretEnv="S")
    assert (receiver.url, receiver.secret) == (URL, b"hidden too")
    assert "hidden" not in repr(receiver) + repr(config_of(notify=[{"url": URL}]))


@pytest.mark.parametrize(
    ("environ", "said"),
    [
        ({"U": URL}, "notify[0].secretEnv: $S is not set for Berth. Export S"),
        ({"U": URL, "S": " "}, "notify[0].secretEnv: $S is empty for Berth."),
        ({"S": "s"}, "notify[0].urlEnv: $U is not set for Berth."),
        ({"S": "s", "U": "127.0.0.1/hidden"}, "$U does not hold a valid URL. Start it with http"),
    ],
)
def test_a_missing_or_wrong_variable_is_refused(environ, said):
    refusal = refusal_of(resolve, environ, urlEnv="U", secretEnv="S")
    assert said in refusal
    assert "hidden" not in refusal


def test_names_differ_and_do_not_depend_on_the_order():
    notify = [{"url": URL}, {"url": URL, "on": "succeeded"}, {"url": f"{URL}2"}]
    names = names_of(config_of(notify=[*notify, {"url": URL, "name": "ops"}]))
    assert (len(set(names)), names[3]) == (4, "ops")
    assert names_of(config_of(notify=notify[::-1])) == names[2::-1]
