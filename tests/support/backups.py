"""Backups and restores, with the tools that the manual names."""

import contextlib
import sqlite3

from tests.support.postgres import run_tool


def back_up(database, file):
    if database.startswith("sqlite"):
        _copy(database.removeprefix("sqlite:///"), file)
    else:
        run_tool("pg_dump", "--format=custom", "--no-sync", f"--file={file}", database)


def restore(database, file):
    if database.startswith("sqlite"):
        _copy(file, database.removeprefix("sqlite:///"))
    else:
        whole = "--clean", "--if-exists", "--single-transaction"
        run_tool("pg_restore", *whole, f"--dbname={database}", file)


def _copy(source, target):
    """Use SQLite's backup API, as its shell's `.backup` does."""
    with (
        contextlib.closing(sqlite3.connect(source)) as reading,
        contextlib.closing(sqlite3.connect(target)) as writing,
    ):
        reading.backup(writing)
