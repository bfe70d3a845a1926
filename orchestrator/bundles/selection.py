"""Chooses which files of a folder are shipped."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from pathspec import GitIgnoreSpec

_SECRET_NAME = re.compile(r"\.env\..*|.*\.env|\.envrc", re.DOTALL)
_CLUTTER = frozenset({".git", ".hg", ".svn", "__pycache__", ".DS_Store"})
# A virtual environment, a conda environment, or a cache (by the Cache Directory Tagging rule).
_NOT_CODE = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG")
_IGNORE_FILES = (".gitignore", ".berthignore")


@dataclass(frozen=True)
class _Rules:
    folder: Path
    spec: GitIgnoreSpec


def is_secret(path: Path) -> bool:
    return _is_named_as_secret(path, path.resolve())


def _is_named_as_secret(path: Path, real: Path) -> bool:
    return bool(_SECRET_NAME.fullmatch(path.name) or _SECRET_NAME.fullmatch(real.name))


def select_files(root: Path, skip: Collection[Path] = ()) -> Iterator[Path]:
    """Yield files as git would add them, less `.berthignore`'s. Links are followed."""
    yield from _walk(root, _inherited_rules(root), {*skip, root.resolve()})


def _walk(folder: Path, rules: list[_Rules], closed: set[Path]) -> Iterator[Path]:
    rules, real_folder = rules + _rules_in(folder), folder.resolve()
    for path in sorted(folder.iterdir()):
        real = path.resolve() if path.is_symlink() else real_folder / path.name
        is_left_out = path.name in _CLUTTER or real in closed or _is_named_as_secret(path, real)
        if is_left_out or (rules and _is_ignored(path, rules)):
            continue
        if path.is_file():
            yield path
        elif path.is_dir():
            is_loop = real_folder.is_relative_to(real)
            if not is_loop and not any((path / marker).exists() for marker in _NOT_CODE):
                yield from _walk(path, rules, closed | {real})


def _rules_in(folder: Path) -> list[_Rules]:
    found = []
    for file in filter(Path.is_file, (folder / name for name in _IGNORE_FILES)):
        data = file.read_bytes()
        lines = data.decode(json.detect_encoding(data), errors="replace").splitlines()
        found.append(_Rules(folder, GitIgnoreSpec.from_lines(filter(_is_pattern, lines))))
    return found


def _is_pattern(line: str) -> bool:
    """Git passes over a line that it can't read, such as a lone `!`."""
    try:
        GitIgnoreSpec.from_lines([line])
    except ValueError:
        return False
    return True


def _is_ignored(path: Path, rules: list[_Rules]) -> bool:
    suffix = "/" if path.is_dir() else ""
    for each in reversed(rules):
        verdict = each.spec.check_file(f"{path.relative_to(each.folder)}{suffix}").include
        if verdict is not None:
            return verdict
    return False


def _inherited_rules(root: Path) -> list[_Rules]:
    """Return the rules of the folders between the repository's top and `root`."""
    top = next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), root)
    rules: list[_Rules] = []
    for folder in reversed([root, *root.parents][: len(root.parts) - len(top.parts) + 1]):
        if _is_ignored(folder, rules):
            rules = []  # The job points into an ignored folder, such as `build`, on purpose.
        rules += _rules_in(folder) if folder != root else []
    return rules
