import socket
from urllib.parse import parse_qsl, urlsplit

import pytest

from orchestrator import InvalidInput
from orchestrator.store.postgres.url import read_url

ROOTS = "/etc/roots.pem"
VERIFIED = {"sslmode": "verify-full", "sslrootcert": ROOTS}


def parameters(url, **environment):
    usual = {("application_name", "berth"), ("target_session_attrs", "any")}
    dsns = read_url(url, environment, ROOTS).dsns
    return [dict(set(parse_qsl(urlsplit(dsn).query)) - usual) for dsn in dsns]


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        pytest.param(
            "postgresql://u:p@ep-a.neon.tech/db?sslmode=require&channel_binding=require"
            "&options=endpoint%3Dep-a",
            [{"host": "ep-a.neon.tech", "options": "endpoint=ep-a", **VERIFIED}],
            id="Neon",
        ),
        pytest.param(
            "postgresql://u:p@a.rds.amazonaws.com:5432/db?sslmode=verify-full&sslrootcert=rds.pem",
            [{"host": "a.rds.amazonaws.com", "port": "5432", **VERIFIED, "sslrootcert": "rds.pem"}],
            id="RDS",
        ),
        pytest.param(
            "postgresql://u:p@/db?host=/cloudsql/project:region:name",
            [{"host": "/cloudsql/project:region:name"}],
            id="Cloud SQL",
        ),
        pytest.param(
            "postgres://u@server:p@a.postgres.database.azure.com/db?ssl=true",
            [{"host": "a.postgres.database.azure.com", "sslmode": "require"}],
            id="Azure",
        ),
        (
            "postgresql://a:1,[::1]:2,c/db?target_session_attrs=read-write",
            [{"host": "a", "port": "1"}, {"host": "[::1]", "port": "2"}, {"host": "c"}],
        ),
        (
            "postgresql:///db?host=a,b&port=1,2",
            [{"host": "a", "port": "1"}, {"host": "b", "port": "2"}],
        ),
        ("postgresql://%2Frun%2Fpg/db?sslrootcert=system", [{"host": "/run/pg", **VERIFIED}]),
        ("postgresql:///db?gssencmode=disable&search_path=mine", [{"search_path": "mine"}]),
    ],
)
def test_asyncpg_gets_each_host_and_only_what_it_understands(url, expected):
    assert parameters(url) == expected


def test_the_url_overrules_libpqs_variables():
    url = "postgresql:///db?application_name=mine"
    found = parameters(url, PGAPPNAME="theirs", PGCHANNELBINDING="require")
    assert found == [{"application_name": "mine", **VERIFIED}]


def test_timeouts_and_keepalives_are_read_as_libpq_reads_them():
    url = read_url("postgresql://a/db?connect_timeout=0&keepalives=0&keepalives_count=0", {}, None)
    assert url.connect_timeout is None
    assert url.socket_options == ((socket.SOL_SOCKET, socket.SO_KEEPALIVE, 0),)


@pytest.mark.parametrize(
    ("rest", "said"),
    [
        ("u:hunter2@a/db?gssencmode=require", "`gssencmode`"),
        ("u:hunter2@a/db?require_auth=scram-sha-256", "`require_auth`"),
        ("u:hunter2@a/db?target_session_attrs=standby", "`target_session_attrs`"),
        ("u:hunter2@a/db?channel_binding=require", "certificate authorities"),
        ("u:hunter2@a/db?connect_timeout=hunter2", "`connect_timeout`"),
        ("u:hunter2@a/db?keepalives_count=500", "up to 127"),
        ("u:hunter2@a,b,c/db?port=1,2", "differ in number"),
        ("u:hunter2@a:99999/db", "no PostgreSQL URL"),
        ("u:1/hunter2@a/db", "no PostgreSQL URL"),
        ("u:hunter2?x@a/db", "no PostgreSQL URL"),
        ("u:1?hunter2@a/db", "no PostgreSQL URL"),
    ],
)
def test_what_cannot_be_done_is_refused_without_the_password(rest, said):
    with pytest.raises(InvalidInput, match=said) as refusal:
        read_url(f"postgresql://{rest}", {}, None)
    assert "hunter2" not in str(refusal.value.to_json())
