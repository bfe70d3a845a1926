"""Finds the job files in a folder."""

from __future__ import annotations

from pathlib import Path

_SUFFIXES = (".yaml", ".yml", ".json")


def job_files_in(folder: Path) -> list[Path]:
    """Return the files directly in a folder, in order, less hidden ones such as editors' locks."""
    shown = (it for it in folder.glob("[!.]*") if it.is_file())
    return sorted(it for it in shown if it.suffix.lower() in _SUFFIXES)
