"""Chooses which files of a folder are shipped."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from pathspec import GitIgnoreSpec

_SECRET_NAME = re.compile(r"\.env\..*|.*\.env|\.envrc", re.DOTALL)
_ALWAYS_IGNORED = frozenset({".git", ".hg", ".svn", "__pycache__", ".DS_Store"})
# A folder that holds one of these is a virtual environment, a conda environment or a cache.
_NON_CODE_MARKERS = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG")
_IGNORE_FILES = (".gitignore", ".berthignore")


@dataclass(frozen=True)
class _IgnoreRules:
    folder: Path
    spec: GitIgnoreSpec


def is_secret(path: Path) -> bool:
    """Tell whether a file, or the file that it links to, is named like a `.env` file."""
    return _has_secret_name(path, path.resolve())


def _has_secret_name(path: Path, real: Path) -> bool:
    return bool(_SECRET_NAME.fullmatch(path.name) or _SECRET_NAME.fullmatch(real.name))


def select_files(root: Path, skip: Collection[Path] = ()) -> Iterator[Path]:
    """Yield the files under `root` that neither `.gitignore` nor `.berthignore` ignores.

    Links are followed. `.env` files, environments, caches and the paths in `skip` are left out.
    """
    yield from _walk(root, _inherited_rules(root), {*skip, root.resolve()})


def _walk(folder: Path, rules: list[_IgnoreRules], excluded: set[Path]) -> Iterator[Path]:
    """Yield a folder's files. `excluded` has the real paths to skip, and those being walked."""
    rules, real_folder = rules + _rules_in(folder), folder.resolve()
    for path in sorted(folder.iterdir()):
        real = path.resolve() if path.is_symlink() else real_folder / path.name
        is_left_out = (
            path.name in _ALWAYS_IGNORED or real in excluded or _has_secret_name(path, real)
        )
        if is_left_out or (rules and _is_ignored(path, rules)):
            continue
        if path.is_file():
            yield path
        elif path.is_dir():
            is_loop = real_folder.is_relative_to(real)
            if not is_loop and not any((path / marker).exists() for marker in _NON_CODE_MARKERS):
                yield from _walk(path, rules, excluded | {real})


def _rules_in(folder: Path) -> list[_IgnoreRules]:
    found = []
    for file in filter(Path.is_file, (folder / name for name in _IGNORE_FILES)):
        data = file.read_bytes()
        lines = data.decode(json.detect_encoding(data), errors="replace").splitlines()
        found.append(_IgnoreRules(folder, GitIgnoreSpec.from_lines(filter(_is_pattern, lines))))
    return found


def _is_pattern(line: str) -> bool:
    """Tell whether a line is a valid pattern. Git skips one that is not, such as a lone `!`."""
    try:
        GitIgnoreSpec.from_lines([line])
    except ValueError:
        return False
    return True


def _is_ignored(path: Path, rules: list[_IgnoreRules]) -> bool:
    suffix = "/" if path.is_dir() else ""
    for each in reversed(rules):
        is_ignored = each.spec.check_file(f"{path.relative_to(each.folder)}{suffix}").include
        if is_ignored is not None:
            return is_ignored
    return False


def _inherited_rules(root: Path) -> list[_IgnoreRules]:
    """Return the ignore rules of the folders above `root`, up to the top of its repository."""
    top = next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), root)
    rules: list[_IgnoreRules] = []
    for folder in reversed([root, *root.parents][: len(root.parts) - len(top.parts) + 1]):
        if _is_ignored(folder, rules):
            rules = []  # The job itself is in an ignored folder, such as `build`, so ship it.
        rules += _rules_in(folder) if folder != root else []
    return rules
