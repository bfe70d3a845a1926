"""Finds the config and the data folder that a command's flags name."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import platformdirs

from orchestrator.cli.console import warn
from orchestrator.cli.options import PlatformOptions
from orchestrator.spec import Config, read_config
from orchestrator.spec.read.documents import read_file


def load_config(options: PlatformOptions) -> Config:
    """Read the config file, if there is one, print its warnings, and apply the flags over it."""
    config = Config()
    if options.config:
        file = read_config(read_file(options.config), str(options.config), environ=os.environ)
        warn(*file.warnings)
        config = file.config
    return config.model_copy(update=config_flags(options))


def config_flags(options: PlatformOptions) -> dict[str, Any]:
    """Return the settings that flags give, which win over the file's."""
    flags = {"backend": options.backend, "database": options.database}
    return {name: value for name, value in flags.items() if value}


def default_data_dir() -> Path:
    return platformdirs.user_data_path("berth")
