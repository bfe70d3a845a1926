"""Pure: the `spark-submit` command, conf and environment that run a plan on this machine."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

from orchestrator.backends.local.working_dir import NamedFile
from orchestrator.errors import BerthError
from orchestrator.plan import Plan, links
from orchestrator.plan.staging import CODE, LINKS
from orchestrator.spec.fields import Json
from orchestrator.spec.job import is_shipped
from orchestrator.spec.spark_conf import DEPS_BY_KEY

# These describe a cluster. Here they would mean nothing, or stop Spark from starting.
_FOR_CLUSTERS = re.compile(
    r"spark\.(kubernetes\.|dynamicAllocation\.|executor\.instances$|\w+\.resource\.)"
)
_NOT_INHERITED = ("BERTH_", "PYSPARK_", "PYTHONPATH", "PYTHONSAFEPATH")
_IMAGE_SPARK_HOME = "/opt/spark/"


@dataclass(frozen=True)
class Machine:
    """What the command depends on, of the machine that it runs on."""

    python: str
    java_home: Path
    spark_home: Path
    cpus: int
    environ: Mapping[str, str]
    isolate: bool
    secret: str  # For Spark's RPC.


@dataclass(frozen=True)
class Layout:
    """The folder of one attempt."""

    root: Path

    @property
    def code(self) -> Path:
        return self.root / "code"

    @property
    def work(self) -> Path:
        """The driver's working directory, laid out as a pod's is."""
        return self.root / "work"

    @property
    def packages(self) -> Path:
        return self.root / "site-packages"

    @property
    def inbox(self) -> Path:
        return self.root / "inbox"

    @property
    def spark_home(self) -> Path:
        """A folder of links to the real Spark, so that executors leave no files in that one."""
        return self.root / "spark"

    @property
    def properties(self) -> Path:
        return self.root / "spark.properties"


@dataclass(frozen=True)
class Command:
    steps: list[list[str]]
    conf: dict[str, str]
    env: dict[str, str]
    main: str
    files: list[NamedFile]  # The dependencies that are on this machine.


def build_command(plan: Plan, machine: Machine, layout: Layout) -> Command:
    located = {
        name: [url for it in getattr(plan.deps, name) for url in _locate(it, plan, machine, layout)]
        for name in plan.deps.FILE_LISTS
    }
    files = [
        NamedFile(links.name_in_working_dir(url), path_of(url), name == "archives")
        for name, urls in located.items()
        for url in urls
        if url.startswith("file:")
    ]
    import_roots = [os.path.normpath(layout.code / root) for root in plan.python_path]
    import_roots += [str(layout.packages)] if plan.deps.pip else []
    driver_env = _resolve_env(plan.driver.env, machine.environ)
    executor_env = _resolve_env(plan.executor.env, machine.environ)
    for env in (driver_env, executor_env):
        if roots := [*import_roots, *filter(None, [env.get("PYTHONPATH")])]:
            env["PYTHONPATH"] = os.pathsep.join(roots)

    conf = {key: value for key, value in plan.conf.items() if not _FOR_CLUSTERS.match(key)}
    conf = {"spark.app.name": plan.name, **conf}
    # Loopback is open to the machine's other users: the UI shows the conf, and RPC runs code.
    conf = {"spark.ui.enabled": "false", "spark.authenticate": "true", **conf}
    conf.setdefault("spark.authenticate.secret", machine.secret)
    conf["spark.master"] = _master(plan, machine)
    conf |= {f"spark.executorEnv.{name}": value for name, value in executor_env.items()}
    has_executors = conf["spark.master"].startswith("local-cluster")
    if plan.bundle and has_executors:
        located["files"].append((layout.inbox / LINKS).as_uri())
        conf = links.CONF | conf
    for key, name in DEPS_BY_KEY.items():
        if listed := located.get(name, getattr(plan.deps, name)):
            conf[key] = ",".join(listed)

    env = {k: v for k, v in machine.environ.items() if not k.startswith(_NOT_INHERITED)}
    env |= {"JAVA_HOME": str(machine.java_home), "SPARK_HOME": str(layout.spark_home)}
    env |= {"PYSPARK_PYTHON": machine.python, "PYTHONUNBUFFERED": "1"}
    env.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    env["SPARK_LOCAL_DIRS"] = str(layout.root / "tmp")  # So that a killed job leaves none behind.
    if is_shipped(plan.main):
        env["PYTHONSAFEPATH"] = "1"  # As in a pod, only what was shipped can be imported.

    main = _locate(plan.main, plan, machine, layout)[0]
    submit = [
        str(layout.spark_home / "bin" / "spark-submit"),
        *("--master", conf["spark.master"], "--properties-file", str(layout.properties)),
        *(("--class", plan.main_class) if plan.main_class and plan.runs_on_jvm else ()),
        *(("--proxy-user", plan.proxy_user) if plan.proxy_user else ()),
        main,
        *(_expand(each, driver_env) if plan.manifest_name else each for each in plan.args),
    ]
    pip = [machine.python, *plan.staging.pip_arguments(str(layout.code), str(layout.packages))]
    steps = [_link_step(plan, layout, has_executors=has_executors)] if plan.bundle else []
    steps += [pip, submit] if plan.deps.pip else [submit]
    return Command(steps, conf, env | driver_env, main, files)


def path_of(file_url: str) -> Path:
    return Path(unquote(urlsplit(file_url).path))


def _link_step(plan: Plan, layout: Layout, *, has_executors: bool) -> list[str]:
    """Return the command that links the bundle, and its entries, into the working directories."""
    code, work, inbox = str(layout.code), str(layout.work), str(layout.inbox)
    lines = ["PATH=$PATH:/usr/bin:/bin", links.FUNCTIONS]  # The job may set its own.
    lines += [shlex.join(["ln", "-s", code, f"{work}/{CODE}"])]
    lines += [links.link_for_driver(plan, code, work)]
    if has_executors:
        lines += [shlex.join(["mkdir", "-p", f"{inbox}/links"])]
        lines += [shlex.join(["ln", "-s", code, f"{inbox}/links/{CODE}"])]
        lines += links.pack_for_executors(plan, code, code, inbox)
    return ["/bin/sh", "-ec", "\n".join([*lines, links.link_folder_named_code(code)])]


def _master(plan: Plan, machine: Machine) -> str:
    given = plan.conf.get("spark.master")
    size = plan.executor.size
    if given == "local-cluster" or (machine.isolate and not (given or "").startswith("local-")):
        workers = max(1, min(plan.instances, machine.cpus // size.cores))
        return f"local-cluster[{workers},{size.cores},{size.heap_mib}]"
    return given or f"local[{max(size.cores, min(plan.instances * size.cores, machine.cpus))}]"


def _locate(location: str, plan: Plan, machine: Machine, layout: Layout) -> list[str]:
    """Return the URLs at which Spark finds a file here, or the files that match a pattern."""
    file, mark, alias = location.partition("#") if location != plan.main else (location, "", "")
    downloaded = {each.key: each.path for each in plan.staging.downloads if each.url == file}
    if is_shipped(file):
        path = layout.code / file
    elif file.startswith("local:"):
        plain = "/" + unquote(file.removeprefix("local:")).lstrip("/")
        in_spark = plain.startswith(_IMAGE_SPARK_HOME)
        path = (
            machine.spark_home / plain.removeprefix(_IMAGE_SPARK_HOME) if in_spark else Path(plain)
        )
    else:
        urls = [f"{(layout.inbox / each).as_uri()}{mark}{alias}" for each in downloaded.values()]
        return urls or [location]
    return [f"{path.as_uri()}{mark}{alias}"]


def _resolve_env(variables: list[Json], environ: Mapping[str, str]) -> dict[str, str]:
    env: dict[str, str] = {}
    for variable in variables:
        name, source = variable["name"], variable.get("valueFrom", {})
        reference = source.get("secretKeyRef") or source.get("configMapKeyRef")
        if not source:
            env[name] = _expand(variable.get("value", ""), env)
        elif name in environ:
            env[name] = environ[name]
        elif reference and not reference.get("optional"):
            message = f"{name} comes from a Secret or ConfigMap, and here ${name} is not set."
            remedy = f"Export {name} where Berth runs."
            raise BerthError(message, remedy=remedy, code="missing_variable")
    return env


def _expand(value: str, earlier: Mapping[str, str]) -> str:
    """Read `$(NAME)` and `$$` as the kubelet does, so that a job sees one value everywhere."""
    return re.sub(r"\$\$|\$\(([^)]*)\)", lambda m: earlier.get(m[1], m[0]) if m[1] else "$", value)
