"""Where a server's config comes from. Whatever reads or parses here blocks, so use a thread."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from orchestrator.errors import Fault, InvalidInput
from orchestrator.reloading.files import Contents, read_files, refuse_streams
from orchestrator.spec import Config, read_config
from orchestrator.spec.config import Tls
from orchestrator.spec.read.config import ConfigFile
from orchestrator.spec.read.config_paths import resolve_path
from orchestrator.spec.read.documents import parse_leniently
from orchestrator.spec.validation import FaultCollector

_NAMING_FILES = ("clusters", "instanceTypes", "tls")


@dataclass(frozen=True)
class ConfigSource:
    """A config file, and the flags that win over it."""

    path: Path
    flags: Mapping[str, Any]  # By the names of Config's attributes.
    environ: Mapping[str, str]

    def read(self, tls_in_force: Tls | None = None) -> Contents:
        """Read the file and the files that it names, so that mending any of them is noticed.

        The certificate that is in force is left out, as it is reloaded by itself.
        """
        contents = read_files([self.path])
        if isinstance(data := contents[self.path], Fault):
            return contents
        named = _file_settings(data).model_copy(update=self.flags)
        return {**read_files(self._files_to_load(named, tls_in_force)), **contents}

    def parse(self, contents: Contents, *, may_be_empty: bool) -> ConfigFile:
        """Return the config in what `read` returned, or raise InvalidInput."""
        if isinstance(data := contents[self.path], Fault):
            raise InvalidInput([data])
        if not may_be_empty and self.is_empty(contents):
            problem = "This is empty, which would drop every queue and every other setting."
            fix = "Check that it was saved. For Berth's own defaults, write `{}`."
            raise InvalidInput.of(problem, fix, source=str(self.path))
        refuse_streams(contents)
        file = read_config(data, str(self.path), environ=self.environ)
        return replace(file, config=file.config.model_copy(update=self.flags))

    def is_empty(self, contents: Contents) -> bool:
        """Tell whether the file holds nothing but comments and white space."""
        with contextlib.suppress(InvalidInput):
            data = contents[self.path]
            return isinstance(data, bytes) and not parse_leniently(data)
        return False

    def _files_to_load(self, config: Config, tls_in_force: Tls | None) -> list[Path]:
        clusters = config.clusters.values()
        paths = [it.instance_types for it in (config, *clusters)]
        paths += (it.kubeconfig for it in clusters)  # A kubelet may mount it after the config.
        files = [resolve_path(path, self.path.parent) for path in paths if path]
        if tls_in_force and config.tls != tls_in_force:
            files += tls_files(config.tls)
        return files


def tls_files(tls: Tls | None) -> list[Path]:
    return [Path(tls.cert), Path(tls.key)] if tls else []


@functools.lru_cache(maxsize=1)  # Nearly every poll finds the same bytes.
def _file_settings(data: bytes) -> Config:
    """Return only the settings that name files, which a config has even if it is refused."""
    with contextlib.suppress(InvalidInput):
        for document in parse_leniently(data):
            if isinstance(content := document.content, dict):
                found = {key: content[key] for key in _NAMING_FILES if key in content}
                if found:
                    return FaultCollector().validate(Config, found) or Config()
    return Config()
