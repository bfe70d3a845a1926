"""Finds a bucket's credentials, region and endpoint: in the config, or where the AWS tools look."""

from __future__ import annotations

import bisect
import os
import time
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from orchestrator.errors import Unavailable
from orchestrator.spec.config import Bucket

_LONGEST_SECONDS = 12 * 3600


@dataclass(frozen=True)
class Access:
    options: dict[str, str] = field(repr=False)  # As obstore names them.
    expires_at: float | None = None  # On the monotonic clock, for temporary credentials.

    def lifetime(self) -> timedelta:
        """Return how long a URL that is signed now would work."""
        if self.expires_at is None:
            return timedelta(seconds=_LONGEST_SECONDS)
        return timedelta(seconds=max(1, int(self.expires_at - time.monotonic())))


def find_access(name: str, bucket: Bucket) -> Access:
    """Return the bucket's settings, with fresh credentials. This may call AWS, and so blocks."""
    given = bucket.model_dump(exclude_none=True)
    if bucket.access_key_id or bucket.secret_access_key:
        return Access(given)

    import botocore.exceptions
    import botocore.session

    try:
        session = botocore.session.Session()
        # The AWS command line reads AWS_REGION, and botocore by itself does not.
        if region := bucket.region or os.environ.get("AWS_REGION"):
            session.set_config_variable("region", region)
        if (credentials := session.get_credentials()) is None:
            raise botocore.exceptions.NoCredentialsError
        keys, client = credentials.get_frozen_credentials(), session.create_client("s3").meta
    # Some of botocore's providers let the errors of a missing or malformed file through.
    except Exception as error:
        raise Unavailable(
            f"Cannot get AWS credentials for the bucket {name}: {error}",
            remedy=f"Check that `aws s3 ls` works for Berth's user, or give `buckets.{name}` keys.",
        ) from None
    found = {
        "access_key_id": keys.access_key,
        "secret_access_key": keys.secret_key,
        "session_token": keys.token,
        "region": session.get_config_variable("region"),
        # obstore knows AWS's own addresses, and has settings of its own for their style.
        "endpoint": None if client.endpoint_url.endswith(".amazonaws.com") else client.endpoint_url,
    }
    options = {key: value for key, value in found.items() if value} | given
    return Access(options, _expiry_of(credentials))


def _expiry_of(credentials: Any) -> float | None:
    """Find when credentials expire. botocore tells only whether that is within a given time."""
    if not hasattr(credentials, "refresh_needed"):
        return None
    expires_within = credentials.refresh_needed
    return time.monotonic() + bisect.bisect(range(_LONGEST_SECONDS), False, key=expires_within) - 1
