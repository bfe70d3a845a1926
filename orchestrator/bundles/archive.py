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

MAX_PACKED = 512 * 2**20
MAX_UNPACKED = 2 * 2**30
MAX_FILES = 50_000

SHRINK = "List what the job doesn't need in .berthignore, or point `code` at a smaller folder."
_FIXED_TIME = 946_684_800  # Any moment would do that a zip file can hold.


@dataclass(frozen=True)
class Bundle:
    digest: str
    data: bytes
    files: frozenset[str]


def pack(files: Mapping[str, Path]) -> Bundle:
    """Equal content gives equal bytes, whoever packs it and when."""
    _check_size(len(files), sum(path.stat().st_size for path in files.values()))
    folders = {str(parent) for name in files for parent in PurePosixPath(name).parents} - {"."}
    buffer = io.BytesIO()
    with (
        gzip.GzipFile(fileobj=buffer, mode="wb", compresslevel=6, mtime=0) as compressed,
        tarfile.open(fileobj=compressed, mode="w") as archive,
    ):
        for name in sorted({*folders, *files}):
            member = tarfile.TarInfo(name)
            member.mtime, member.mode = _FIXED_TIME, 0o755
            if name in folders:
                member.type = tarfile.DIRTYPE
                archive.addfile(member)
                continue
            status = files[name].stat()
            member.size, member.mode = status.st_size, 0o755 if status.st_mode & 0o100 else 0o644
            with files[name].open("rb") as content:
                archive.addfile(member, content)
            if buffer.tell() > MAX_PACKED:
                raise TooLarge(f"The bundle is over {MAX_PACKED >> 20} MiB.", remedy=SHRINK)
    data = buffer.getvalue()
    return Bundle(hashlib.sha256(data).hexdigest(), data, frozenset(files))


def list_files(packed: IO[bytes]) -> frozenset[str]:
    """Refuse an archive that is damaged, too large, or could write outside its folder."""
    files: set[str] = set()
    links: set[str] = set()
    size = 0
    try:
        with gzip.open(packed) as plain, tarfile.open(fileobj=plain, mode="r:") as archive:
            for count, member in enumerate(archive, start=1):
                size += member.size
                _check_size(count // 2, size)  # Folders are members too.
                name = posixpath.normpath(member.name)
                if not _is_safe(member, name, files, links):
                    problem = f"The bundle's entry {member.name!r} is not a file within its folder."
                    raise InvalidInput.of(problem, "Pack relative paths, with `tar -h` for links.")
                if not member.isdir():
                    files.add(name)
                if member.issym():
                    links.add(name)
            plain.read(2**20)  # Reaches the checksum, which shows a cut or a flipped bit.
    except (tarfile.TarError, OSError, EOFError, zlib.error, ValueError) as error:
        fix = "Pack it with `tar -czf code.tar.gz -C FOLDER .`."
        raise InvalidInput.of(f"The bundle is not a whole tar.gz: {error}.", fix) from None
    return frozenset(files)


def unpack(packed: IO[bytes], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with tarfile.open(fileobj=packed, mode="r:gz") as archive:
        archive.extractall(folder, filter="data")


def is_outside(name: str) -> bool:
    name = posixpath.normpath(name)
    return name == ".." or name.startswith(("/", "../"))


def _is_safe(member: tarfile.TarInfo, name: str, files: set[str], links: set[str]) -> bool:
    path = PurePosixPath(member.name)
    if path.is_absolute() or ".." in path.parts or not name.isprintable():
        return False
    if name in links or any(str(parent) in links for parent in path.parents):
        return False
    if member.issym():
        # With `..` only at its start, a target can't leave by way of another link.
        is_plain = posixpath.normpath(member.linkname) == member.linkname.removeprefix("./")
        return is_plain and not is_outside(posixpath.join(posixpath.dirname(name), member.linkname))
    if member.islnk():
        target = posixpath.normpath(member.linkname)
        return target in files and target not in links
    return member.isfile() or member.isdir()


def _check_size(files: int, size: int) -> None:
    if files > MAX_FILES:
        raise TooLarge(f"The bundle holds over {MAX_FILES:,} files.", remedy=SHRINK)
    if size > MAX_UNPACKED:
        raise TooLarge(f"The bundle unpacks to over {MAX_UNPACKED >> 30} GiB.", remedy=SHRINK)
