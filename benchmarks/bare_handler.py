"""The baseline for submissions: it commits each body to SQLite, and does nothing else.

The commit is made on the event loop, which is the quickest way to make one at a time.
"""

import socket
import sqlite3
import sys

import uvloop
from aiohttp import web


def main(path: str) -> None:
    database = sqlite3.connect(path, isolation_level=None)
    database.execute("PRAGMA journal_mode = WAL")
    database.execute("PRAGMA synchronous = FULL")
    database.execute("CREATE TABLE jobs (body BLOB)")

    async def submit(request: web.Request) -> web.Response:
        row = database.execute("INSERT INTO jobs VALUES (?)", (await request.read(),))
        return web.Response(text=f'{{"id": "{row.lastrowid}"}}', status=201)

    app = web.Application()
    app.router.add_post("/v1/jobs", submit)
    listener = socket.create_server(("127.0.0.1", 0))
    print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    web.run_app(app, sock=listener, access_log=None, print=None, loop=uvloop.new_event_loop())


if __name__ == "__main__":
    main(sys.argv[1])
