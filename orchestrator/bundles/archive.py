"""Writes, inspects and unpacks a bundle's tar.gz."""

from __future__ import annotations

import gzip
import hashlib
import io
import posixpath
import tarfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO

from orchestrator.errors import InvalidInput, TooLarge

MAX_PACKED_BYTES = 512 * 2**20
MAX_UNPACKED_BYTES = 2 * 2**30
MAX_FILES = 50_000

TOO_LARGE_REMEDY = (
    "List what the job doesn't need in .berthignore, or point `code` at a smaller folder."
)
_FIXED_MTIME = 946_684_800  # 2000-01-01. Not 0, since a zip can't hold dates before 1980.


@dataclass(frozen=True)
class Bundle:
    """A tar.gz, its SHA-256, and the names of the files in it."""

    digest: str
    data: bytes
    files: frozenset[str]


def pack(files: Mapping[str, Path]) -> Bundle:
    """Pack files under the given names. The same content always gives the same bytes."""
    _check_size(len(files), sum(path.stat().st_size for path in files.values()))
    folders = {str(parent) for name in files for parent in PurePosixPath(name).parents} - {"."}
    buffer = io.BytesIO()
    with (
        gzip.GzipFile(fileobj=buffer, mode="wb", compresslevel=6, mtime=0) as compressed,
        tarfile.open(fileobj=compressed, mode="w") as archive,
    ):
        for name in sorted({*folders, *files}):
            member = tarfile.TarInfo(name)
            member.mtime, member.mode = _FIXED_MTIME, 0o755
            if name in folders:
                member.type = tarfile.DIRTYPE
                archive.addfile(member)
                continue
            status = files[name].stat()
            member.size, member.mode = status.st_size, 0o755 if status.st_mode & 0o100 else 0o644
            with files[name].open("rb") as content:
                archive.addfile(member, content)
            if buffer.tell() > MAX_PACKED_BYTES:
                raise TooLarge(
                    f"The bundle is over {MAX_PACKED_BYTES >> 20} MiB.", remedy=TOO_LARGE_REMEDY
                )
    data = buffer.getvalue()
    return Bundle(hashlib.sha256(data).hexdigest(), data, frozenset(files))


def list_files(packed: IO[bytes]) -> frozenset[str]:
    """Validate an archive, and return the names of its files.

    Refuse one that is damaged or too large, or that could write outside its folder.
    """
    files: set[str] = set()
    links: set[str] = set()
    size = 0
    try:
        with gzip.open(packed) as plain, tarfile.open(fileobj=plain, mode="r:") as archive:
            for count, member in enumerate(archive, start=1):
                size += member.size
                _check_size(count // 2, size)  # Members include folders, so allow twice as many.
                name = posixpath.normpath(member.name)
                if not _is_safe(member, name, files, links):
                    problem = f"The bundle's entry {member.name!r} is not a file within its folder."
                    raise InvalidInput.of(problem, "Pack relative paths, with `tar -h` for links.")
                if not member.isdir():
                    files.add(name)
                if member.issym():
                    links.add(name)
            plain.read(2**20)  # Read on to gzip's checksum, to detect truncation or corruption.
    except (tarfile.TarError, OSError, EOFError, zlib.error, ValueError) as error:
        fix = "Pack it with `tar -czf code.tar.gz -C FOLDER .`."
        raise InvalidInput.of(f"The bundle is not a whole tar.gz: {error}.", fix) from None
    return frozenset(files)


def unpack(packed: IO[bytes], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with tarfile.open(fileobj=packed, mode="r:gz") as archive:
        archive.extractall(folder, filter="data")


def is_outside(name: str) -> bool:
    """Tell whether a path is absolute, or climbs out of the folder that it starts in."""
    name = posixpath.normpath(name)
    return name == ".." or name.startswith(("/", "../"))


def _is_safe(member: tarfile.TarInfo, name: str, files: set[str], links: set[str]) -> bool:
    """Tell whether a member stays inside the folder, given the files and links before it."""
    path = PurePosixPath(member.name)
    if path.is_absolute() or ".." in path.parts or not name.isprintable():
        return False
    if name in links or any(str(parent) in links for parent in path.parents):
        return False
    if member.issym():
        # A normalised target has `..` only at its start, so it can't escape through another link.
        is_normalised = posixpath.normpath(member.linkname) == member.linkname.removeprefix("./")
        return is_normalised and not is_outside(
            posixpath.join(posixpath.dirname(name), member.linkname)
        )
    if member.islnk():
        target = posixpath.normpath(member.linkname)
        return target in files and target not in links
    return member.isfile() or member.isdir()


def _check_size(files: int, size: int) -> None:
    if files > MAX_FILES:
        raise TooLarge(f"The bundle holds over {MAX_FILES:,} files.", remedy=TOO_LARGE_REMEDY)
    if size > MAX_UNPACKED_BYTES:
        raise TooLarge(
            f"The bundle unpacks to over {MAX_UNPACKED_BYTES >> 30} GiB.", remedy=TOO_LARGE_REMEDY
        )
