import json

from tests.support import pod_types


def test_the_table_of_types_matches_the_installed_kubernetes_library():
    assert json.loads(pod_types.TABLE.read_text()) == pod_types.derive()
