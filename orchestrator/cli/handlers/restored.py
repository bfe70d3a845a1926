"""`berth restored`: records a restore in the database, and needs no running server."""

from __future__ import annotations

import os

from orchestrator.cli import console
from orchestrator.cli.config_file import default_data_dir, load_config
from orchestrator.cli.options import PlatformOptions
from orchestrator.server import database_url
from orchestrator.store import Store
from orchestrator.store.store import require_served
from orchestrator.telemetry.logs import logging_to_stderr


async def restored(options: PlatformOptions) -> int:
    data_dir = options.data_dir or default_data_dir()
    url = database_url(load_config(options), data_dir)
    with logging_to_stderr(os.environ, is_server=False):
        await require_served(url)
        async with Store.open(url, data_dir=data_dir) as store:
            await store.restores.declare()
            unfinished = sum((await store.count_unfinished()).values())
    console.note(
        f"The restore is on record. Of the jobs that had not ended ({unfinished:,}), none runs "
        "again until `berth release`. `berth doctor` names drivers that the database doesn't know."
    )
    return 0
