"""Expands the wildcards in a plan's bucket URLs, such as `s3a://bucket/lib/*.jar`.

Spark can't do it: it may have no S3 connector, and under the operator it would look in the
operator's pod.
"""

from __future__ import annotations

import contextlib
import itertools
from fnmatch import fnmatchcase

from orchestrator.buckets.objects import Buckets
from orchestrator.errors import BerthError
from orchestrator.plan.staging import Download, Staging
from orchestrator.spec.job import has_wildcard

MAX_MATCHES = 400  # Of one job. Each takes a signed URL, of up to 2 KiB, in a Secret of 1 MiB.
MAX_LISTED = 100_000  # For one pattern.
_NARROW = "Narrow the pattern, or put the files in a folder of their own."


async def expand_patterns(staging: Staging, buckets: Buckets) -> Staging:
    """Replace each pattern with the objects that match it now. Raise BerthError if none does."""
    matches: dict[Download, list[str]] = {}
    for pattern in staging.patterns:
        room = MAX_MATCHES - sum(map(len, matches.values()))
        matches[pattern] = await _matching_keys(pattern, buckets, room)
    return staging.with_matches(matches) if matches else staging


async def _matching_keys(pattern: Download, buckets: Buckets, most: int) -> list[str]:
    segments = pattern.key.replace("[^", "[!").split("/")
    folder = "/".join(itertools.takewhile(lambda each: not has_wildcard(each), segments))
    found: list[str] = []
    listed = 0
    async with contextlib.aclosing(buckets.list_keys(pattern.bucket, folder)) as pages:
        async for page in pages:
            found += (key for key in page if _matches(key.split("/"), segments))
            listed += len(page)
            if len(found) > most:
                message = f"With {pattern.url}, the job's patterns match over {MAX_MATCHES} files."
                raise BerthError(message, remedy=_NARROW, code="too_many_files")
            if listed > MAX_LISTED:
                message = f"To expand {pattern.url}, Berth would list over {MAX_LISTED:,} objects."
                raise BerthError(message, remedy=_NARROW, code="too_many_files")
    if not found:
        remedy = "Check the pattern. A `*` does not match a `/`."
        raise BerthError(f"No file matches {pattern.url}.", remedy=remedy, code="no_file")
    return sorted(found)


def _matches(names: list[str], patterns: list[str]) -> bool:
    return len(names) == len(patterns) and all(map(fnmatchcase, names, patterns))
