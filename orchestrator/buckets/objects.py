"""Reads, writes and signs objects in the config's buckets."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import re
from collections.abc import AsyncGenerator, AsyncIterator, Iterable, Iterator, Mapping
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

from orchestrator.buckets.access import Access, find_access
from orchestrator.caching import SingleFlightCache
from orchestrator.errors import BerthError, InvalidInput, Unavailable
from orchestrator.spec.config import Bucket

if TYPE_CHECKING:
    from obstore.store import S3Store

# Credentials are fetched afresh this often, so that a URL gets nearly all of their lifetime.
_ACCESS_SECONDS = 300
# obstore gives a listing's errors no type of their own.
_REFUSED_LISTING = re.compile(r"list request.*status code: (40[134] [\w ]+)")


class Buckets:
    def __init__(self, settings: Mapping[str, Bucket]) -> None:
        self._settings = settings
        self._stores = SingleFlightCache(_ACCESS_SECONDS)

    def require(self, buckets: Iterable[str]) -> None:
        """Raise InvalidInput if a plan fetches from a bucket that the config no longer names."""
        for bucket in buckets:
            if bucket not in self._settings:
                problem = f"The job has a file in {bucket}, and the config names no such bucket."
                raise InvalidInput.of(problem, f"Add `{bucket}` to `buckets`.")

    async def url_lifetime(self, bucket: str) -> timedelta:
        """Return how long a URL that is signed now works: it dies with the credentials."""
        _, access = await self._open(bucket)
        return access.lifetime()

    async def signed_url(self, bucket: str, key: str) -> str:
        """Return a URL that needs no credentials, having checked that the object is there."""
        import obstore

        store, access = await self._open(bucket)
        with _as_berth_errors(bucket, key):
            await store.head_async(key)
            return await obstore.sign_async(store, "GET", key, access.lifetime())

    async def download(self, bucket: str, key: str, to: Path) -> None:
        store, _ = await self._open(bucket)
        with _as_berth_errors(bucket, key), await asyncio.to_thread(to.open, "wb") as file:
            async for chunk in await store.get_async(key):
                await asyncio.to_thread(file.write, chunk)

    async def list_keys(self, bucket: str, folder: str) -> AsyncGenerator[list[str], None]:
        """Yield the keys in a folder and below it, a page at a time."""
        store, _ = await self._open(bucket)
        with _as_berth_errors(bucket, folder):
            async for page in store.list(folder or None, chunk_size=1000):
                yield [each["path"] for each in page]

    async def ensure(self, bucket: str, key: str, content: AsyncIterator[bytes]) -> None:
        """Upload an object whose key names its content, unless it is there."""
        store, _ = await self._open(bucket)
        with _as_berth_errors(bucket, key):
            try:
                await store.head_async(key)
            except FileNotFoundError:
                await store.put_async(key, content)

    async def _open(self, bucket: str) -> tuple[S3Store, Access]:
        opening = functools.partial(asyncio.to_thread, _open_store, bucket, self._settings[bucket])
        store, access = await self._stores.get(bucket, opening)
        if access.lifetime().total_seconds() > _ACCESS_SECONDS:
            return store, access
        self._stores.clear()
        return await self._stores.get(bucket, opening)


def _open_store(name: str, bucket: Bucket) -> tuple[S3Store, Access]:
    from obstore.store import S3Store

    access = find_access(name, bucket)
    options: dict[str, Any] = access.options
    allow_http = options.get("endpoint", "").startswith("http:")
    with _as_berth_errors(name, ""):
        store = S3Store(
            name,
            client_options={"allow_http": allow_http},
            retry_config={"max_retries": 2},
            **options,
        )
    return store, access


@contextlib.contextmanager
def _as_berth_errors(bucket: str, key: str) -> Iterator[None]:
    from obstore import exceptions

    url = f"s3://{bucket}/{key}"
    try:
        yield
    except (FileNotFoundError, ValueError, exceptions.InvalidPathError):
        raise BerthError(f"There is no {url}.", remedy="Check the URL.", code="no_file") from None
    except (exceptions.PermissionDeniedError, exceptions.UnauthenticatedError):
        remedy = f"Check the keys in `buckets.{bucket}`, and what they are allowed."
        raise BerthError(f"Access to {url} is denied.", remedy=remedy, code="no_file") from None
    except exceptions.BaseError as error:
        cause = str(error).partition("\n")[0]
        if refused := _REFUSED_LISTING.search(cause):
            remedy = f"Check the keys in `buckets.{bucket}`: a pattern needs `s3:ListBucket`."
            message = f"Cannot list {url}: {refused[1]}."
            raise BerthError(message, remedy=remedy, code="no_file") from None
        remedy = f"Check `buckets.{bucket}` in the config."
        raise Unavailable(f"Cannot reach {url}: {cause}", remedy=remedy) from None
