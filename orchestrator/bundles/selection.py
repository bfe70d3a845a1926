"""Chooses which files of a folder are shipped."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from pathspec import GitIgnoreSpec

from orchestrator.bundles.archive import TOO_LARGE_REMEDY, check_size
from orchestrator.errors import TooLarge

# A walk ends here even if it finds few files to ship. What is in an ignored folder is not counted.
MAX_FOLDERS = 20_000
MAX_ENTRIES = 250_000

_SECRET_NAME = re.compile(r"\.env\..*|.*\.env|\.envrc", re.DOTALL)
_ALWAYS_IGNORED = frozenset({".git", ".hg", ".svn", "__pycache__", ".DS_Store"})
# A folder that holds one of these is a virtual environment, a conda environment or a cache.
_NON_CODE_MARKERS = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG")
_IGNORE_FILES = (".gitignore", ".berthignore")


@dataclass(frozen=True)
class _IgnoreRules:
    prefix: str  # Of the paths in the folder that has these rules.
    spec: GitIgnoreSpec


def is_secret(path: Path) -> bool:
    """Tell whether a file, or the file that it links to, is named like a `.env` file."""
    return _is_secret(path.name, str(path.resolve()))


def select_files(root: Path, skip: Collection[Path] = ()) -> dict[str, str]:
    """Return the paths of the files to ship, by their names under `root`.

    Links are followed. What `.gitignore` or `.berthignore` ignores is left out, as are `.env`
    files, environments, caches and the paths in `skip`. Raise TooLarge on passing a limit.
    """
    selection = _Selection(root)
    selection.walk(root, _inherited_rules(root), {*map(str, skip), str(root.resolve())})
    return selection.files


class _Selection:
    """One walk of a folder. It keeps files' paths as text, which is several times quicker."""

    def __init__(self, root: Path) -> None:
        self.files: dict[str, str] = {}
        self._prefix = _prefix_of(root)
        self._entries = self._folders = self._size = 0

    def walk(self, folder: Path, rules: list[_IgnoreRules], excluded: set[str]) -> None:
        """Add a folder's files. `excluded` has the real paths to skip, and those being walked."""
        self._folders += 1
        rules, real_folder = rules + _rules_in(folder), _prefix_of(folder.resolve())
        with os.scandir(folder) as entries:
            for entry in entries:
                self._count_entry()
                real = real_folder + entry.name
                real = os.path.realpath(real) if entry.is_symlink() else real
                if (
                    entry.name in _ALWAYS_IGNORED
                    or real in excluded
                    or _is_secret(entry.name, real)
                ):
                    continue
                # Unlike the entry's own method, this takes a loop of links for no folder.
                is_folder = os.path.isdir(real) if entry.is_symlink() else entry.is_dir()  # noqa: PTH112
                if _is_ignored(entry.path, rules, is_folder=is_folder):
                    continue
                if not is_folder:
                    self._add(entry.path)
                elif not real_folder.startswith(_prefix_of(real)) and _holds_code(Path(real)):
                    self.walk(Path(entry.path), rules, excluded | {real})

    def _add(self, path: str) -> None:
        if os.path.isfile(path):  # noqa: PTH113
            self.files[path.removeprefix(self._prefix)] = path
            self._size += os.path.getsize(path)  # noqa: PTH202
            check_size(len(self.files), self._size)

    def _count_entry(self) -> None:
        self._entries += 1
        if self._entries > MAX_ENTRIES or self._folders > MAX_FOLDERS:
            limit = f"{MAX_FOLDERS:,} folders or {MAX_ENTRIES:,} entries, ignored or not"
            raise TooLarge(f"{self._prefix} holds over {limit}.", remedy=TOO_LARGE_REMEDY)


def _prefix_of(folder: Path | str) -> str:
    return f"{str(folder).rstrip('/')}/"


def _is_secret(name: str, real_path: str) -> bool:
    return any(map(_SECRET_NAME.fullmatch, (name, real_path.rpartition("/")[2])))


def _holds_code(folder: Path) -> bool:
    return not any((folder / marker).exists() for marker in _NON_CODE_MARKERS)


def _rules_in(folder: Path) -> list[_IgnoreRules]:
    found = []
    for file in filter(Path.is_file, (folder / name for name in _IGNORE_FILES)):
        data = file.read_bytes()
        lines = data.decode(json.detect_encoding(data), errors="replace").splitlines()
        spec = GitIgnoreSpec.from_lines(filter(_is_pattern, lines))
        found.append(_IgnoreRules(_prefix_of(folder), spec))
    return found


def _is_pattern(line: str) -> bool:
    """Tell whether a line is a valid pattern. Git skips one that is not, such as a lone `!`."""
    try:
        GitIgnoreSpec.from_lines([line])
    except ValueError:
        return False
    return True


def _is_ignored(path: str, rules: list[_IgnoreRules], *, is_folder: bool) -> bool:
    suffix = "/" if is_folder else ""
    for each in reversed(rules):
        is_ignored = each.spec.check_file(path.removeprefix(each.prefix) + suffix).include
        if is_ignored is not None:
            return is_ignored
    return False


def _inherited_rules(root: Path) -> list[_IgnoreRules]:
    """Return the ignore rules of the folders above `root`, up to the top of its repository."""
    top = next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), root)
    rules: list[_IgnoreRules] = []
    for folder in reversed([root, *root.parents][: len(root.parts) - len(top.parts) + 1]):
        if _is_ignored(str(folder), rules, is_folder=True):
            rules = []  # The job itself is in an ignored folder, such as `build`, so ship it.
        rules += _rules_in(folder) if folder != root else []
    return rules
