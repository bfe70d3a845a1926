"""Finding secrets is linear. At these sizes, quadratic work would outlast the test's time limit."""

import pytest

from orchestrator.access.secret_names import Secrecy
from orchestrator.access.secret_values import find_secrets, printed_forms

SIZE = 200_000
UNITS = ["a", " ", "\\", "-", "passw", "://", "://a:", "a/=", "@a.", '/"', "-a ", ";a", "/a", "a."]
UNITS += ["pwd=", 'pwd="', "pwd=[", "pwd=[]x", "Bearer ", "-----BEGIN PRIVATE KEY-----"]
UNITS += ["pwd '", "a '", "a:@tcp("]


@pytest.mark.parametrize("unit", UNITS)
def test_no_repeated_text_is_read_again_and_again(unit):
    for start in ("", "token=x://a:"):
        text = f"{start}{unit * (SIZE // len(unit))}@!"
        spans = list(find_secrets(text))
        assert sum(span.end - span.start for span in spans) <= 12 * len(text)
        assert sum(map(len, printed_forms(text, Secrecy.POSSIBLE))) <= 6 * len(text)
