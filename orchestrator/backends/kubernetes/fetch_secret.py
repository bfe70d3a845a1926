"""Builds the Secret that tells a driver's init container what to fetch. It may hold a bundle."""

from __future__ import annotations

import base64
import posixpath
import shlex
from dataclasses import dataclass, replace
from datetime import timedelta
from urllib.parse import urlsplit

from orchestrator.backends.base import BundleSource
from orchestrator.backends.kubernetes.url_renewal import RENEW_AT
from orchestrator.buckets import Buckets, expand_patterns
from orchestrator.clock import Clock
from orchestrator.errors import InvalidInput
from orchestrator.plan import Plan, links
from orchestrator.plan.staging import (
    CODE,
    FETCH_SECRET_DIR,
    INBOX,
    MAIN,
    PACKAGES,
    SCRIPT,
    WORK,
    fetch_secret_name,
)
from orchestrator.spec.fields import Json

# A Secret holds 1 MiB, and the script needs some of it.
MAX_INLINE_BUNDLE = 1000 * 1024
_ARCHIVE = f"{CODE}.tar.gz"

FETCH_FUNCTIONS = """\
download() {
  if command -v curl >/dev/null; then
    curl -fgsSL --connect-timeout 60 --speed-time 60 -o "$2" "$1"
  elif command -v python3 >/dev/null; then
    python3 -I -c 'import socket, sys, urllib.request
socket.setdefaulttimeout(60)
urllib.request.urlretrieve(*sys.argv[1:])' "$1" "$2"
  else wget -q -t 1 -T 60 -O "$2" "$1"
  fi
}
fetch() {
  mkdir -p "$(dirname "$2")"
  for pause in 0 1 2 4 8 15; do
    sleep $pause
    if download "$@"; then return; fi
  done
  echo "Cannot download ${1%%\\?*}" >&2
  exit 1
}"""
# Where the image's user is root, this script runs as root, and Spark as `spark`.
_SHARE = f"""\
if [ "$(id -u)" = 0 ]; then chmod -R a+rwX {INBOX} {WORK}; fi"""


@dataclass(frozen=True)
class FetchSecretBuilder:
    """Writes the script that a plan's init container runs."""

    bundles: BundleSource
    buckets: Buckets
    bundle_store: str | None

    async def validate(self, plan: Plan) -> None:
        """Raise InvalidInput if the config leaves the plan's files no way to reach its pods."""
        self.buckets.require(each.bucket for each in plan.staging.downloads)
        size = await self.bundles.size(plan.bundle) if plan.bundle else None
        if size and size > MAX_INLINE_BUNDLE and not self.bundle_store:
            raise InvalidInput.of(
                f"The bundle is {size // 1024:,} KiB, and a Secret carries only "
                f"{MAX_INLINE_BUNDLE // 1024:,} KiB to the pods.",
                "Shrink it with .berthignore, or set `bundleStore` in the config.",
                path=("code",),
            )

    async def expand_patterns(self, plan: Plan) -> Plan:
        """Return the plan with the objects that match its bucket URLs in place of those."""
        if not plan.staging.patterns:
            return plan
        return replace(plan, staging=await expand_patterns(plan.staging, self.buckets))

    def may_sign_urls(self, plan: Plan) -> bool:
        is_in_bucket = plan.bundle and (self.bundle_store or "").startswith("s3")
        return bool(plan.staging.downloads or is_in_bucket)

    async def manifests(self, plan: Plan, clock: Clock) -> list[Json]:
        """Return the plan's Secret, if it needs one, marked with when to sign its URLs again."""
        if not plan.staging.is_needed:
            return []
        metadata: Json = {"name": fetch_secret_name(plan.name)}
        if lifetime := await self._url_lifetime(plan):
            # The other two thirds are for a driver that gets a node just then, and pulls its image.
            due = clock.now() + lifetime / 3
            metadata["annotations"] = {RENEW_AT: due.isoformat(timespec="seconds")}
        secret = {"kind": "Secret", "metadata": metadata, "immutable": True}
        return [{**secret, "data": await self._data(plan)}]

    async def _url_lifetime(self, plan: Plan) -> timedelta | None:
        """Return how long the plan's URLs would all work if signed now, or None if it has none."""
        buckets = {each.bucket for each in plan.staging.downloads}
        store = urlsplit(self.bundle_store or "")
        if store.scheme.startswith("s3") and plan.bundle and await self._is_large(plan.bundle):
            buckets.add(store.netloc)
        return min([await self.buckets.url_lifetime(each) for each in buckets], default=None)

    async def _data(self, plan: Plan) -> Json:
        """Return the Secret's data. It keeps signed URLs out of the pod and of Spark's conf."""
        staging, files = plan.staging, {}
        lines = ["set -eu", f"cd {INBOX}", FETCH_FUNCTIONS]
        if plan.bundle:
            if url := await self._bundle_url(plan.bundle):
                lines.append(shlex.join(["fetch", url, _ARCHIVE]))
            else:
                files[_ARCHIVE] = b"".join(
                    [each async for each in self.bundles.chunks(plan.bundle)]
                )
                lines.append(f"cp {FETCH_SECRET_DIR}/{_ARCHIVE} .")
            lines.append(f"mkdir -p {CODE} && tar -xozf {_ARCHIVE} -C {CODE}")
            lines += _link_lines(plan)
        for each in staging.downloads:
            url = await self.buckets.signed_url(each.bucket, each.key)
            lines.append(shlex.join(["fetch", url, each.path]))
            if each.path.startswith(f"{MAIN}/"):
                lines.append(f"tar -czf {MAIN}.tar.gz -C {MAIN} .")
        # For the JVM's own options, such as log4j's. Spark later replaces each link by a copy.
        for name, path in staging.files_in_inbox().items():
            lines.append(shlex.join(["ln", "-sfn", "--", path, f"{WORK}/{name}"]))
        if plan.runs_on_jvm and (main := staging.main_path):
            # Spark looks for a main jar before it has unpacked any archive.
            lines.append(shlex.join(["install", "-D", "-m", "644", main, f"{WORK}/{main}"]))
        if staging.deps.pip:
            lines += _pip_lines(plan)
        files[SCRIPT] = "\n".join([*lines, _SHARE, ""]).encode()
        return {name: base64.b64encode(content).decode() for name, content in files.items()}

    async def _is_large(self, digest: str) -> bool:
        return (await self.bundles.size(digest) or 0) > MAX_INLINE_BUNDLE

    async def _bundle_url(self, digest: str) -> str | None:
        if not self.bundle_store or not await self._is_large(digest):
            return None
        store = urlsplit(self.bundle_store)
        if store.scheme.startswith("http"):
            return f"{self.bundle_store.rstrip('/')}/v1/bundles/{digest}"
        key = posixpath.join(store.path.strip("/"), f"{digest}.tar.gz")
        await self.buckets.ensure(store.netloc, key, self.bundles.chunks(digest))
        return await self.buckets.signed_url(store.netloc, key)


def _link_lines(plan: Plan) -> list[str]:
    code = f"{INBOX}/{CODE}"
    return [
        links.FUNCTIONS,
        links.link_for_driver(plan, code, WORK),
        *links.pack_for_executors(plan, code, CODE, INBOX),
        f"if [ -d {CODE}/{CODE} ]; then",
        links.link_folder_named_code(code),
        f"tar -czf {_ARCHIVE} -C {CODE} .",
        "fi",
    ]


def _pip_lines(plan: Plan) -> list[str]:
    """Install `deps.pip` with the image's own Python, so that compiled packages suit it."""
    chosen = plan.conf.get("spark.pyspark.python", "")
    python = shlex.quote(chosen) if chosen.startswith("/") else '"${PYSPARK_PYTHON:-python3}"'
    arguments = plan.staging.pip_arguments(f"{INBOX}/{CODE}", f"{INBOX}/{PACKAGES}")
    return [
        f"mkdir -p tmp {CODE} {PACKAGES}",
        f"(cd {CODE} && TMPDIR={INBOX}/tmp {python} {shlex.join(arguments)} --no-cache-dir)",
        f"tar -cf - -C {PACKAGES} . | gzip -1 >{PACKAGES}.tar.gz",
        f"rm -rf tmp {PACKAGES}",
    ]
