"""The S3-compatible buckets that the config names. Berth reaches no others."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

from orchestrator.errors import BerthError, InvalidInput, Unavailable
from orchestrator.spec.config import Bucket

if TYPE_CHECKING:
    from obstore.store import S3Store

# Only the driver's init container uses the URL, once, so it need only outlast a slow start.
_URL_LIFETIME = timedelta(hours=12)


class Buckets:
    def __init__(self, settings: Mapping[str, Bucket]) -> None:
        self._settings = settings
        self._stores: dict[str, S3Store] = {}

    def require(self, buckets: Iterable[str]) -> None:
        """Raise InvalidInput if a plan fetches from a bucket that the config no longer names."""
        for bucket in buckets:
            if bucket not in self._settings:
                problem = f"The job has a file in {bucket}, and the config names no such bucket."
                raise InvalidInput.of(problem, f"Add `{bucket}` to `buckets`.")

    async def signed_url(self, bucket: str, key: str) -> str:
        """Return a URL that needs no credentials, having checked that the object is there."""
        import obstore

        with _as_berth_errors(bucket, key):
            await self._store(bucket).head_async(key)
            return await obstore.sign_async(self._store(bucket), "GET", key, _URL_LIFETIME)

    async def download(self, bucket: str, key: str, to: Path) -> None:
        with _as_berth_errors(bucket, key), await asyncio.to_thread(to.open, "wb") as file:
            async for chunk in await self._store(bucket).get_async(key):
                await asyncio.to_thread(file.write, chunk)

    async def ensure(self, bucket: str, key: str, content: AsyncIterator[bytes]) -> None:
        """Upload an object whose key names its content, unless it is there."""
        with _as_berth_errors(bucket, key):
            try:
                await self._store(bucket).head_async(key)
            except FileNotFoundError:
                await self._store(bucket).put_async(key, content)

    def _store(self, bucket: str) -> S3Store:
        from obstore.store import S3Store

        if bucket not in self._stores:
            given: dict[str, Any] = self._settings[bucket].model_dump(exclude_none=True)
            self._stores[bucket] = S3Store(
                bucket,
                client_options={"allow_http": given.get("endpoint", "").startswith("http:")},
                retry_config={"max_retries": 2},
                **given,
            )
        return self._stores[bucket]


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
        remedy = f"Check `buckets.{bucket}` in the config."
        raise Unavailable(f"Cannot reach {url}: {cause}", remedy=remedy) from None
