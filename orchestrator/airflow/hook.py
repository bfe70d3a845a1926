"""The hook, which makes a client of a connection of the type `berth`."""

from __future__ import annotations

from dataclasses import dataclass, field

from airflow.sdk import BaseHook, Connection

from orchestrator.client import BlockingClient, Client
from orchestrator.errors import BerthError
from orchestrator.workflows.addresses import server_url

DEFAULT_CONNECTION = "berth_default"


@dataclass(frozen=True)
class Server:
    """What a connection says of a server."""

    url: str
    page_url: str  # As a browser reaches it.
    token: str | None = field(repr=False)

    @classmethod
    def of(cls, connection: Connection) -> Server:
        url = server_url(connection.conn_id, connection.host, connection.schema, connection.port)
        token = (connection.password or "").strip()  # A secret's file often ends with a newline.
        return cls(url, connection.extra_dejson.get("page_url") or url, token or None)

    def client(self) -> Client:
        return Client(self.url, token=self.token)


class BerthHook(BaseHook):
    """Gives a client for a connection, whose host is the server and whose password is a token."""

    conn_name_attr = "berth_conn_id"
    default_conn_name = DEFAULT_CONNECTION
    conn_type = "berth"
    hook_name = "Berth"

    def __init__(self, berth_conn_id: str = DEFAULT_CONNECTION) -> None:
        super().__init__()
        self.berth_conn_id = berth_conn_id

    def server(self) -> Server:
        """Look the connection up. This blocks."""
        return Server.of(self.get_connection(self.berth_conn_id))

    def get_conn(self) -> BlockingClient:
        """Return a new client, for the caller to close."""
        server = self.server()
        return BlockingClient(server.url, token=server.token)

    def test_connection(self) -> tuple[bool, str]:
        """Tell whether the server answers and takes the token, for Airflow's Test button."""
        try:
            with self.get_conn() as client:
                client.queues()
        except BerthError as error:
            return False, f"{error.message} {error.remedy}"
        return True, f"Berth answers at {client.server}."
