import socket

import pytest

from orchestrator import InvalidInput
from orchestrator.api.listening import listen, ui_listener


def test_spark_uis_get_a_port_unasked_only_on_loopback():
    with listen("127.0.0.1", 0) as api, ui_listener(api, None) as for_ui:
        assert for_ui.getsockname()[0] == "127.0.0.1"
        with pytest.raises(InvalidInput) as raised:
            ui_listener(api, api.getsockname()[1])
        assert raised.value.remedy == "Choose another with --ui-port."
    with listen("0.0.0.0", 0) as api, socket.socket(socket.AF_UNIX) as private:
        assert (ui_listener(api, None), ui_listener(private, 0)) == (None, None)
