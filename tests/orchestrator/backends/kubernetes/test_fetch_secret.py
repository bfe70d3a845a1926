"""The init container's downloads, in a real shell."""

import asyncio
import shutil
import sys

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from orchestrator.backends.kubernetes.fetch_secret import FETCH_FUNCTIONS
from tests.support.ports import reserve_port

DOWNLOADERS = {"python3": sys.executable, **{it: shutil.which(it) for it in ("curl", "wget")}}


async def start_fetch(folder, downloader, url, on_pause):
    """Fetch into `to/file`, on a PATH with one downloader. `on_pause` stands in for `sleep`."""
    programs = {name: shutil.which(name) for name in ("mkdir", "dirname")}
    for name, path in (programs | {downloader: DOWNLOADERS[downloader]}).items():
        (folder / name).symlink_to(path)
    script = f'sleep() {{ {on_pause}; }}\n{FETCH_FUNCTIONS}\nfetch "$0" to/file'
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
    return await asyncio.create_subprocess_exec(
        "/bin/sh", "-euc", script, url, cwd=folder, env={"PATH": str(folder)}, **pipes
    )


@pytest.mark.parametrize("downloader", [name for name, path in DOWNLOADERS.items() if path])
async def test_a_refused_download_is_retried_and_a_redirect_followed(tmp_path, downloader):
    async def answer(request):
        if request.path == "/moved":
            raise web.HTTPTemporaryRedirect("/file")
        return web.Response(text="content")

    app, port = web.Application(), reserve_port()
    app.router.add_get("/{name}", answer)
    wait_to_retry = '[ "$1" = 0 ] || { echo refused; read -r _; }'
    fetch = await start_fetch(tmp_path, downloader, f"http://127.0.0.1:{port}/moved", wait_to_retry)
    assert await fetch.stdout.readline() == b"refused\n"
    async with TestServer(app, port=port):
        await fetch.communicate(b"\n")
    assert (fetch.returncode, (tmp_path / "to/file").read_text()) == (0, "content")


async def test_in_the_end_it_fails_and_names_the_url_without_its_signature(tmp_path):
    url = f"http://127.0.0.1:{reserve_port()}/file"
    fetch = await start_fetch(tmp_path, "python3", f"{url}?signature=hidden", ":")
    _, said = await fetch.communicate()
    assert (fetch.returncode, said.splitlines()[-1]) == (1, f"Cannot download {url}".encode())
    assert b"hidden" not in said
