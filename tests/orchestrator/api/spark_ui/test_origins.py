import pytest

from orchestrator import BerthError, InvalidInput
from orchestrator.api.spark_ui.origins import ui_origin
from tests.support.servers import config_of


@pytest.mark.parametrize(
    ("config", "host", "origin"),
    [
        ({}, "localhost:8765", "http://localhost:9000"),
        ({}, "[::1]:8765", "http://[::1]:9000"),
        ({"tls": {"cert": "/a", "key": "/b"}}, "berth.test", "https://berth.test:9000"),
        ({"uiUrl": "https://spark.test/"}, "berth.test", "https://spark.test"),
        ({"uiUrl": "https://berth.test:8443"}, "berth.test", "https://berth.test:8443"),
        ({"uiUrl": "https://ui-{id}.test"}, "berth.test", "https://ui-j1.test"),
    ],
)
def test_the_origin_is_the_config_s_or_the_caller_s_host_with_the_ui_s_port(config, host, origin):
    assert ui_origin(config_of(**config), "j1", host, 9000) == origin


@pytest.mark.parametrize(
    ("config", "host", "port", "code", "remedy"),
    [
        ({"uiUrl": "https://spark.test"}, "berth.test", None, "no_ui_port", "--ui-port"),
        ({"uiUrl": "https://Berth.test:443"}, "berth.test", 9000, "ui_on_own_origin", "`uiUrl`"),
        ({}, "localhost:9000", 9000, "ui_on_own_origin", "`uiUrl`"),
        ({}, "berth.test:x", 9000, "bad_request", "Send one"),
        ({}, "", 9000, "bad_request", "Send one"),
    ],
)
def test_an_origin_that_is_missing_or_is_berth_s_own_is_refused(config, host, port, code, remedy):
    with pytest.raises(BerthError) as raised:
        ui_origin(config_of(**config), "j1", host, port)
    assert (raised.value.code, remedy in raised.value.remedy) == (code, True)


@pytest.mark.parametrize(
    "url", ["spark.test", "https://a.test/spark", "https://a.test/{id}", "https://{name}.test"]
)
def test_the_config_takes_only_an_origin(url):
    with pytest.raises(InvalidInput, match="a scheme and a host, with no path"):
        config_of(uiUrl=url)
