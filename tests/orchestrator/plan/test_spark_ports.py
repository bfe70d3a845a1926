import pytest

from orchestrator.plan.spark_ports import ui_port


@pytest.mark.parametrize(
    ("conf", "port"),
    [
        ({}, 4040),
        ({"spark.ui.port": "4045"}, 4045),
        ({"spark.ui.port": "0"}, None),
        ({"spark.ui.enabled": "False", "spark.ui.port": "4045"}, None),
    ],
)
def test_the_ui_s_port_is_known_unless_it_is_off_or_takes_any(conf, port):
    assert ui_port(conf) == port
