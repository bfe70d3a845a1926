import pytest

from orchestrator import InvalidInput
from orchestrator.workflows.addresses import job_url, server_url


@pytest.mark.parametrize(
    ("fields", "url"),
    [
        (("berth", None, 8765), "http://berth:8765"),
        ((" berth\n", "https", None), "https://berth"),
        (("https://example.com/berth/", "http", 8443), "https://example.com:8443/berth"),
        (("berth:1", "", 2), "http://berth:1"),
        (("[::1]", None, 8765), "http://[::1]:8765"),
        (("unix:/run/berth.sock", None, None), "unix:/run/berth.sock"),
    ],
)
def test_a_connection_makes_a_url(fields, url):
    assert server_url("name", *fields) == url


@pytest.mark.parametrize(
    "fields",
    [
        (None, None, 8765),
        ("berth", "public", None),
        ("berth:secret", None, None),
        ("berth", None, 99999),
        ("https://me:secret@berth", None, None),
        ("https://berth/#/jobs", None, None),
    ],
)
def test_a_wrong_connection_is_named_and_not_quoted(fields):
    with pytest.raises(InvalidInput, match="connection 'name'") as raised:
        server_url("name", *fields)
    assert "secret" not in str(raised.value)


def test_only_a_web_page_has_a_link():
    assert job_url("https://berth/", "j1") == "https://berth/#/jobs/j1"
    assert job_url("unix:/run/berth.sock", "j1") == job_url("javascript:1", "j1") == ""
