"""Writes, inspects and unpacks a bundle's tar.gz."""

from __future__ import annotations

import bisect
import gzip
import hashlib
import io
import itertools
import posixpath
import statistics
import tarfile
import zlib
from collections.abc import Mapping, Sequence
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
_LEVEL = 6
_WINDOW = 32 * 1024  # How far back gzip looks for a repeat.
_SAMPLES = 400
_SAMPLING_MARGIN = 1.1
_FIXED_MTIME = 946_684_800  # 2000-01-01. Not 0, since a zip can't hold dates before 1980.


@dataclass(frozen=True)
class Bundle:
    """A tar.gz, its SHA-256, and the names of the files in it."""

    digest: str
    data: bytes
    files: frozenset[str]


def pack(files: Mapping[str, Path]) -> Bundle:
    """Pack files under the given names. The same content always gives the same bytes."""
    sizes = {files[name]: files[name].stat().st_size for name in sorted(files)}
    check_size(len(files), sum(sizes[path] for path in files.values()))
    _refuse_if_it_cannot_fit(sizes)
    folders = {str(parent) for name in files for parent in PurePosixPath(name).parents} - {"."}
    buffer = io.BytesIO()
    with (
        gzip.GzipFile(fileobj=buffer, mode="wb", compresslevel=_LEVEL, mtime=0) as compressed,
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
                raise _too_large_packed()
    data = buffer.getvalue()
    return Bundle(hashlib.sha256(data).hexdigest(), data, frozenset(files))


def _refuse_if_it_cannot_fit(sizes: Mapping[Path, int]) -> None:
    """Compress samples of the files, since it takes half a minute to pack up to the limit."""
    if (total := sum(sizes.values())) <= MAX_PACKED_BYTES:
        return
    paths, ends = list(sizes), list(itertools.accumulate(sizes.values()))
    ratios = []
    for position in range(0, total, max(1, total // _SAMPLES)):
        index = bisect.bisect_right(ends, position)
        start = position - (ends[index] - sizes[paths[index]])
        ratios.append(_compression_ratio(paths[max(0, index - 8) : index + 1], start))
    if total * statistics.fmean(ratios) > MAX_PACKED_BYTES * _SAMPLING_MARGIN:
        raise _too_large_packed()


def _compression_ratio(paths: Sequence[Path], start: int) -> float:
    """Return how far the last file shrinks at `start`, after the bytes that come before."""
    with paths[-1].open("rb") as file:
        file.seek(max(0, start - _WINDOW))
        before, sample = file.read(min(start, _WINDOW)), file.read(_WINDOW)
    for path in reversed(paths[:-1]):
        if (wanted := _WINDOW - len(before)) > 0:
            with path.open("rb") as file:
                file.seek(max(0, path.stat().st_size - wanted))
                before = file.read(wanted) + before
    compressor = zlib.compressobj(_LEVEL, zdict=before)
    return len(compressor.compress(sample) + compressor.flush()) / max(len(sample), _WINDOW // 8)


def _too_large_packed() -> TooLarge:
    return TooLarge(f"The bundle is over {MAX_PACKED_BYTES >> 20} MiB.", remedy=TOO_LARGE_REMEDY)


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
                check_size(count // 2, size)  # Members include folders, so allow twice as many.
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


def check_size(files: int, size: int) -> None:
    if files > MAX_FILES:
        raise TooLarge(f"The bundle holds over {MAX_FILES:,} files.", remedy=TOO_LARGE_REMEDY)
    if size > MAX_UNPACKED_BYTES:
        raise TooLarge(
            f"The bundle unpacks to over {MAX_UNPACKED_BYTES >> 30} GiB.", remedy=TOO_LARGE_REMEDY
        )
