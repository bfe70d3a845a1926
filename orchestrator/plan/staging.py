"""Plans how a job's own files reach its pods, with no change to the image.

An init container in the driver gathers them in a folder, the inbox. Spark takes them from there as
it takes any remote file, and serves them to every executor, however late it starts.

The inbox goes by a `viewfs://` name, which is Hadoop's own alias for a folder. A `file://` name
would be looked for where `spark-submit` runs, and a `local://` one is never sent to executors.
"""

from __future__ import annotations

import posixpath
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from urllib.parse import quote, unquote, urlsplit

from orchestrator.spec import Config
from orchestrator.spec.fields import Json, RoleName
from orchestrator.spec.job import Deps, has_wildcard, is_pip_file, is_shipped
from orchestrator.spec.merging import copy_json
from orchestrator.spec.pod_settings import SPARK

INBOX = "/opt/berth/inbox"
# The fetch Secret holds the init container's script, and a small bundle. Its folder and its
# volume's name are part of stored plan digests.
FETCH_SECRET_DIR = "/opt/berth/orders"
FETCH_SECRET_VOLUME = "berth-orders"
WORK = "/opt/berth/work"  # One path in both roles, since pickled functions carry `__file__`.
SCRIPT = "fetch.sh"
INIT_CONTAINER = "berth-fetch"
CODE, PACKAGES, MAIN = "code", "site-packages", "main"  # Archives, and where they are unpacked.
LINKS = "berth-links.tar"  # To the bundle's entries, for executors.

_INBOX_URL = "viewfs://berth/inbox"
_INBOX_CONF = {"spark.hadoop.fs.viewfs.mounttable.berth.link./inbox": f"file://{INBOX}"}


@dataclass(frozen=True)
class Download:
    """An object in one of the config's buckets, which Berth fetches for the job."""

    url: str
    bucket: str
    key: str
    path: str  # In the inbox.


@dataclass(frozen=True)
class Staging:
    """The job's files as its pods find them, and what has to be fetched to put them there."""

    main: str
    deps: Deps
    has_bundle: bool = False
    downloads: tuple[Download, ...] = ()
    pip_index: str | None = None

    @property
    def is_needed(self) -> bool:
        return bool(self.has_bundle or self.downloads or self.deps.pip)

    @property
    def main_path(self) -> str | None:
        """Where `main` lies in the inbox and in the working directory, if it is staged."""
        prefix = f"local://{WORK}/"
        return unquote(self.main.removeprefix(prefix)) if self.main.startswith(prefix) else None

    @property
    def conf(self) -> dict[str, str]:
        return dict(_INBOX_CONF) if self.is_needed else {}

    @property
    def patterns(self) -> list[Download]:
        """The dependencies in buckets whose keys have wildcards. They are expanded at launch."""
        downloads = (each for each in self.downloads if each.path != self.main_path)
        return [each for each in downloads if has_wildcard(each.key)]

    def files_in_inbox(self) -> dict[str, str]:
        """Return, by name, the path of each of the job's own `deps.files` that is staged."""
        staged = (it for it in self.deps.files if it.startswith(_INBOX_URL) and "#" not in it)
        paths = (INBOX + unquote(each.removeprefix(_INBOX_URL)) for each in staged)
        named = {posixpath.basename(path): path for path in paths}
        return {name: path for name, path in named.items() if name not in (LINKS, CODE)}

    def with_matches(self, keys: Mapping[Download, Sequence[str]]) -> Staging:
        """Return this with each pattern replaced by the objects that have the given keys."""
        # A match keeps its pattern's URL. Its path rests on its key alone, so a second expansion,
        # to renew signed URLs, puts each file where the conf of the first expects it.
        found = {
            each: [replace(each, key=key, path=_match_path(each, key)) for key in keys[each]]
            for each in keys
        }
        paths = {_inbox_url(it.path): [each.path for each in found[it]] for it in found}

        def expand(location: str) -> list[str]:
            file, mark, alias = location.partition("#")
            urls = map(_inbox_url, paths[file]) if file in paths else [file]
            return [f"{url}{mark}{alias}" for url in urls]

        lists = {
            name: tuple(each for item in getattr(self.deps, name) for each in expand(item))
            for name in Deps.FILE_LISTS
        }
        downloads = tuple(each for it in self.downloads for each in found.get(it, [it]))
        return replace(self, deps=self.deps.model_copy(update=lists), downloads=downloads)

    def pip_arguments(self, code: str, target: str) -> list[str]:
        """Return Python's arguments for installing `deps.pip`, given where the bundle is."""
        arguments = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        arguments += ["--no-input", "--no-warn-script-location", "--target", target]
        if self.pip_index:
            index = urlsplit(self.pip_index)
            arguments += ["--index-url", self.pip_index]
            # Else pip would pass over a plain-HTTP index, though the platform chose it.
            arguments += ["--trusted-host", str(index.hostname)] if index.scheme == "http" else []
        for requirement in self.deps.pip:
            if not is_pip_file(requirement):
                arguments.append(requirement)
            else:
                flag = [] if requirement.endswith(".whl") else ["--requirement"]
                arguments += [*flag, posixpath.join(code, requirement)]
        return arguments


def fetch_secret_name(plan_name: str) -> str:
    return f"{plan_name}-files"


def _bucket_object(location: str, buckets: Collection[str]) -> tuple[str, str] | None:
    """Return the bucket and key, if the URL is in a bucket that the config names."""
    scheme, _, rest = location.partition("://")
    bucket, _, key = rest.partition("/")
    return (bucket, key) if scheme in ("s3", "s3a") and bucket in buckets else None


def stage(config: Config, main: str, deps: Deps, *, has_bundle: bool) -> Staging:
    """Point `main` and `deps` at the inbox, wherever they name a shipped file or a bucket."""
    downloads: list[Download] = []

    def in_inbox(location: str) -> str:
        file, mark, alias = location.partition("#")
        if is_shipped(file):
            path = posixpath.join(CODE, posixpath.normpath(file))
        elif found := _bucket_object(file, config.buckets):
            path = f"{len(downloads)}/{posixpath.basename(found[1])}"
            downloads.append(Download(file, *found, path))
        else:
            return location
        return f"{_inbox_url(path)}{mark}{alias}"

    lists = {name: tuple(map(in_inbox, getattr(deps, name))) for name in Deps.FILE_LISTS}
    unpacked = [CODE] * has_bundle + [PACKAGES] * bool(deps.pip)
    if is_shipped(main):
        main = _in_working_dir(posixpath.join(CODE, main))
    elif found := _bucket_object(main, config.buckets):
        # Spark 3.5 has each executor fetch a main jar for itself, so it has to be beside them.
        downloads.append(Download(main, *found, f"{MAIN}/{posixpath.basename(found[1])}"))
        main, unpacked = _in_working_dir(downloads[-1].path), [*unpacked, MAIN]
    lists["archives"] += tuple(f"{_INBOX_URL}/{name}.tar.gz#{name}" for name in unpacked)
    lists["files"] += (_inbox_url(LINKS),) if has_bundle else ()
    return Staging(
        main, deps.model_copy(update=lists), has_bundle, tuple(downloads), config.pip_index
    )


def _inbox_url(path: str) -> str:
    return f"{_INBOX_URL}/{quote(path)}"


def _match_path(pattern: Download, key: str) -> str:
    return f"{posixpath.dirname(pattern.path)}/{key}"


def _in_working_dir(path: str) -> str:
    return f"local://{quote(posixpath.normpath(posixpath.join(WORK, path)))}"


def working_dir_template() -> Json:
    """Return what gives Spark's container an empty working directory that any user can write to."""
    mounts = [{"name": "berth-work", "mountPath": WORK}]
    container = {"name": SPARK, "workingDir": WORK, "volumeMounts": mounts}
    volumes = [{"name": "berth-work", "emptyDir": {}}]
    return {"spec": {"containers": [container], "volumes": volumes}}


def staging_template(
    staging: Staging, role: RoleName, plan_name: str, python_path: Sequence[str], spark: Json
) -> Json:
    """Return what staging adds to a role. `spark` is its container, as Spark will complete it."""
    roots = [posixpath.normpath(posixpath.join(WORK, CODE, root)) for root in python_path]
    roots += [f"{WORK}/{PACKAGES}"] if staging.deps.pip else []
    spec: Json = working_dir_template()["spec"]
    (container,) = spec["containers"]
    mounts = container["volumeMounts"]
    if roots:
        own = [each.get("value") for each in spark.get("env", ()) if each["name"] == "PYTHONPATH"]
        container["env"] = [{"name": "PYTHONPATH", "value": ":".join(filter(None, roots + own))}]
    if role == "driver":
        inbox = {"name": "berth-inbox", "mountPath": INBOX}
        mounts.append(inbox)
        spec["volumes"] += [
            {"name": "berth-inbox", "emptyDir": {}},
            {"name": FETCH_SECRET_VOLUME, "secret": {"secretName": fetch_secret_name(plan_name)}},
        ]
        spec["initContainers"] = [_init_container(spark, copy_json(mounts))]
    return {"spec": spec}


def _init_container(spark: Json, mounts: list[Json]) -> Json:
    # Like Spark's container, it passes whatever quota and Pod Security level that one passes,
    # reaches the same proxies, and adds nothing to what the pod requests.
    shared = ("image", "imagePullPolicy", "securityContext", "resources", "env", "envFrom")
    fetch_secret = {"name": FETCH_SECRET_VOLUME, "mountPath": FETCH_SECRET_DIR}
    return {
        "name": INIT_CONTAINER,
        **{key: copy_json(spark[key]) for key in shared if spark.get(key)},
        "command": ["sh", f"{FETCH_SECRET_DIR}/{SCRIPT}"],
        "volumeMounts": [*copy_json(spark.get("volumeMounts", [])), *mounts, fetch_secret],
        "terminationMessagePolicy": "FallbackToLogsOnError",
    }
