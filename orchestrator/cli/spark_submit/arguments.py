"""Gives each setting of a command line its value, in spark-submit's order, and checks them.

Strongest first: options, `--conf`, extra properties files, the properties file,
`spark-defaults.conf`, and the environment.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from orchestrator.cli.properties_files import Property, default_files, read_properties
from orchestrator.cli.spark_submit.grammar import KEY_BY_OPTION, CommandLine
from orchestrator.errors import Fault, InvalidInput
from orchestrator.spec.spark_conf import DYNAMIC, INSTANCES, K8S

MASTER, DEPLOY_MODE = KEY_BY_OPTION["--master"], KEY_BY_OPTION["--deploy-mode"]
_KEY_BY_VARIABLE = {
    "DEPLOY_MODE": DEPLOY_MODE,
    "MASTER": MASTER,
    "SPARK_DRIVER_MEMORY": "spark.driver.memory",
    "SPARK_EXECUTOR_CORES": "spark.executor.cores",
    "SPARK_EXECUTOR_MEMORY": "spark.executor.memory",
    "SPARK_REMOTE": "spark.remote",
}
# By the start of a master's URL, the key that says whether to wait in cluster mode.
WAIT_KEYS = {
    "k8s": f"{K8S}.submission.waitAppCompletion",
    "spark": "spark.standalone.submit.waitAppCompletion",
    "yarn": "spark.yarn.submit.waitAppCompletion",
}
_NOT_JOBS = ("connect-shell", "pyspark-shell", "spark-shell", "sparkr-shell")


@dataclass(frozen=True)
class Arguments:
    """A command line, with the conf that it comes to."""

    line: CommandLine
    conf: Mapping[str, Property]

    def get(self, key: str, default: str = "") -> str:
        return self.conf[key].value if key in self.conf else default

    @property
    def is_cluster_mode(self) -> bool:
        return self.get(DEPLOY_MODE) == "cluster"

    @property
    def waits(self) -> bool:
        """Whether spark-submit would wait for the job's end. With no master, any key counts."""
        master = self.get(MASTER)
        default = "false" if master.startswith("spark") else "true"
        keys = [key for start, key in WAIT_KEYS.items() if master.startswith(start) or not master]
        values = (self.get(key, default).strip().lower() for key in keys)
        return not (self.is_cluster_mode and "false" in values)

    def locate(self, key: str, fault: Fault) -> Fault:
        """Point a fault at the option, the variable or the file's line that gave a key."""
        entry = self.conf[key]
        return replace(
            fault, path=(key,) if entry.line else (), source=entry.source, line=entry.line
        )

    def refuse(self, key: str, problem: str, fix: str) -> InvalidInput:
        return InvalidInput([self.locate(key, Fault((), problem, fix))])


def action_of(line: CommandLine) -> str | None:
    """Return the option, such as `--kill`, that asks for something other than a submission."""
    if line.options.get("--deploy-mode", "client") not in ("client", "cluster"):
        raise InvalidInput.of("--deploy-mode: There is no such mode.", "Write client or cluster.")
    action = None
    for each in line.actions:
        if each not in ("--kill", "--status"):
            return each
        if action:
            raise InvalidInput.of(f"{each} can't follow {action}.", "Give one of them, once.")
        action = each
    return action


def resolve(line: CommandLine, environ: Mapping[str, str]) -> Arguments:
    """Read the line's properties files, and merge them with its options and the environment."""
    options = line.options
    given = [options["--properties-file"]] if "--properties-file" in options else []
    defaults = default_files(environ) if not given or "--load-spark-defaults" in options else []
    conf = {
        key: Property(environ[name], f"${name}")
        for name, key in _KEY_BY_VARIABLE.items()
        if environ.get(name)
    }
    conf |= read_properties([*defaults, *map(Path, (*given, *line.extra_properties_files))])
    conf |= {key: Property(*entry) for key, entry in line.conf.items()}
    conf |= {key: Property(options[it], it) for it, key in KEY_BY_OPTION.items() if it in options}
    return Arguments(line, conf)


def check_submission(arguments: Arguments) -> None:
    """Refuse what spark-submit would, and what is no job."""
    main, master = arguments.line.main, arguments.get(MASTER)
    if main is None:
        raise InvalidInput.of("Missing application resource.", "Name a .py, .jar or .R file.")
    if main in _NOT_JOBS:
        raise InvalidInput.of("Berth runs jobs, and not shells.", "Use Spark's own spark-submit.")
    if main == "run-example":
        fix = "Give its --class, and its jar, as in local:///opt/spark/examples/jars/NAME.jar."
        raise InvalidInput.of("Berth can't see which examples the job's image has.", fix)
    if "spark.remote" in arguments.conf:
        problem = "A Spark Connect client runs on this machine, so there is no job to submit."
        raise arguments.refuse("spark.remote", problem, "Remove it, or use Spark's spark-submit.")
    is_known = master == "yarn" or master.startswith(("k8s", "local", "spark"))
    if MASTER in arguments.conf and not is_known:
        fix = "Write yarn, k8s://HOST, spark://HOST or local[N], or leave it out."
        raise arguments.refuse(MASTER, f"Spark has no master {master!r}.", fix)
    if arguments.get(DEPLOY_MODE, "client") not in ("client", "cluster"):
        raise arguments.refuse(DEPLOY_MODE, "There is no such mode.", "Write client or cluster.")
    if master.startswith("local") and arguments.is_cluster_mode:
        problem = f"Cluster mode can't have the master {master}."
        raise arguments.refuse(DEPLOY_MODE, problem, "Remove one of the two.")
    _check_amounts(arguments)
    principals = {"spark.kerberos.principal", "spark.yarn.principal"} & arguments.conf.keys()
    if principals and "--proxy-user" in arguments.line.options:
        problem = "A job with --proxy-user can't also have a principal."
        raise arguments.refuse(min(principals), problem, "Remove one of the two.")


def _check_amounts(arguments: Arguments) -> None:
    """Refuse an amount that is not above 0. Reading the job checks its unit and its range."""
    keys = ["spark.cores.max", "spark.driver.memory", "spark.executor.memory"]
    if arguments.get(f"{DYNAMIC}.enabled").lower() != "true":
        keys.append(INSTANCES)
    for key in keys:
        if not re.match(r"\s*\+?[0.]*[1-9]", value := arguments.get(key, "1")):
            example = "2g" if key.endswith("memory") else "2"
            problem = f"{value!r} is not a positive number."
            raise arguments.refuse(key, problem, f"Write one, as in {example}.")
