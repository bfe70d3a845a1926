"""libpq's parameters, against a real PostgreSQL."""

import socket
import subprocess

import pytest
import sqlalchemy as sa

from orchestrator import InvalidInput, Unavailable
from orchestrator.store import Store
from tests.support.open_files import no_file_descriptors
from tests.support.pgbouncer import pgbouncer
from tests.support.postgres import new_database, own_postgres, psql
from tests.support.servers import eventually
from tests.support.specs import record_of


async def test_libpqs_parameters_take_effect(postgres):
    url = await new_database(postgres) + (
        "?connect_timeout=10&keepalives=1&keepalives_idle=31&keepalives_interval=7"
        "&keepalives_count=3&tcp_user_timeout=9000&channel_binding=prefer&gssencmode=disable"
        "&sslmode=prefer&application_name=mine&options=-c%20work_mem%3D5MB&client_encoding=UTF8"
    )
    settings = sa.text("SELECT current_setting('application_name'), current_setting('work_mem')")
    async with Store.open(url) as store, store._database.connected_apart() as connection:
        assert tuple((await connection.run(settings))[0]) == ("mine", "5MB")
        own = connection.driver.raw._transport.get_extra_info("socket")
        names = socket.TCP_KEEPIDLE, socket.TCP_KEEPINTVL, socket.TCP_KEEPCNT
        assert [own.getsockopt(socket.IPPROTO_TCP, name) for name in names] == [31, 7, 3]


async def test_a_host_that_never_answers_is_given_up_for_the_next(postgres):
    account, _, rest = (await new_database(postgres)).partition("@")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"{account}@127.0.0.1:{silent.getsockname()[1]},{rest}?connect_timeout=1"
        async with Store.open(url) as store:
            assert await store.enqueue_job(record_of(), "{}")


async def test_a_bad_value_for_one_of_asyncpgs_parameters_is_named(postgres):
    with pytest.raises(InvalidInput, match="`sslmode` parameter must be one of"):
        async with Store.open(f"{postgres}?sslmode=yes"):
            pass


async def test_a_mistyped_parameter_is_not_blamed_on_the_database(postgres):
    with pytest.raises(Unavailable, match="sslmod") as caught:
        async with Store.open(f"{postgres}?sslmod=require"):
            pass
    assert "URL" in caught.value.remedy


async def test_nor_is_a_parameter_that_pgbouncer_refuses(postgres):
    with (
        pgbouncer(await new_database(postgres), "transaction") as url,
        pytest.raises(Unavailable, match="work_mem") as caught,
    ):
        async with Store.open(f"{url}?work_mem=5MB"):
            pass
    assert "URL" in caught.value.remedy


async def test_nor_is_running_out_of_files(postgres):
    async with Store.open(await new_database(postgres)) as store:
        with pytest.raises(Unavailable) as caught, no_file_descriptors():
            async with store._database.connected_apart():
                pass
    assert caught.value.code == "too_many_open_files", caught.value.message


async def test_channel_binding_is_met_by_verifying_the_certificate(tmp_path, monkeypatch):
    async def outcome(url):
        try:
            async with Store.open(url) as store:
                return await store.last_event_id() == 0
        except Unavailable as error:
            return error.message

    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    command = (
        "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -subj /CN=db"
    )
    names = "-addext", "subjectAltName=IP:127.0.0.1", "-out", cert, "-keyout", key
    subprocess.run([*command.split(), *names], check=True, capture_output=True)  # noqa: ASYNC221
    with own_postgres() as server:
        url = f"{server.url}?sslmode=require&channel_binding=require"
        assert "rejected SSL" in await outcome(url)
        settings = f"ssl_cert_file = '{cert}'", f"ssl_key_file = '{key}'", "ssl = on"
        psql(server.url, *(f"ALTER SYSTEM SET {it}" for it in settings), "SELECT pg_reload_conf()")
        await eventually(lambda: psql(server.url, "SHOW ssl") == "on")
        assert "Cannot trust" in await outcome(url)
        assert await outcome(f"{url}&sslrootcert={cert}") is True
        monkeypatch.setenv("SSL_CERT_FILE", str(cert))
        assert await outcome(url) is True
