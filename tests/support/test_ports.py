import socket

import pytest

from tests.support.ports import reserve_port


def any_free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def test_no_other_server_is_given_a_reserved_port_even_between_two_runs_of_its_own():
    reserved = {reserve_port() for _ in range(20)}
    for port in reserved:
        socket.create_server(("127.0.0.1", port)).close()
    # Had they been released, they would come up some 50 times in as many draws.
    assert not reserved & {any_free_port() for _ in range(20_000)}


def test_a_reserved_port_refuses_connections_except_while_a_server_listens():
    address = "127.0.0.1", reserve_port()
    for _ in range(2):
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(address)
        with socket.create_server(address), socket.create_connection(address) as client:
            assert client.getpeername() == address
