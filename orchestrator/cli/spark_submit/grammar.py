"""Pure: splits a command line as spark-submit does. The first word that is no option ends them."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches

from orchestrator.errors import InvalidInput

NO_MAIN_FILE = "spark-internal"

# Options that stand for a conf key, and win over `--conf` wherever they are on the line.
KEY_BY_OPTION: Mapping[str, str] = {
    "--archives": "spark.archives",
    "--deploy-mode": "spark.submit.deployMode",
    "--driver-cores": "spark.driver.cores",
    "--exclude-packages": "spark.jars.excludes",
    "--executor-cores": "spark.executor.cores",
    "--executor-memory": "spark.executor.memory",
    "--files": "spark.files",
    "--jars": "spark.jars",
    "--keytab": "spark.kerberos.keytab",
    "--master": "spark.master",
    "--name": "spark.app.name",
    "--num-executors": "spark.executor.instances",
    "--packages": "spark.jars.packages",
    "--principal": "spark.kerberos.principal",
    "--py-files": "spark.submit.pyFiles",
    "--queue": "spark.yarn.queue",
    "--remote": "spark.remote",
    "--repositories": "spark.jars.repositories",
    "--total-executor-cores": "spark.cores.max",
}
# Spark's launcher reads these as a `--conf`, so the later of the two wins.
_KEY_BY_LAUNCHER_OPTION: Mapping[str, str] = {
    "--driver-class-path": "spark.driver.extraClassPath",
    "--driver-default-class-path": "spark.driver.defaultExtraClassPath",
    "--driver-java-options": "spark.driver.extraJavaOptions",
    "--driver-library-path": "spark.driver.extraLibraryPath",
    "--driver-memory": "spark.driver.memory",
}
OPTIONS = frozenset(
    {*KEY_BY_OPTION, *_KEY_BY_LAUNCHER_OPTION, "--class", "--conf", "--proxy-user"}
    | {"--properties-file", "--extra-properties-file", "--kill", "--status"}
)
SWITCHES = frozenset(
    {"--help", "--load-spark-defaults", "--supervise", "--usage-error", "--verbose", "--version"}
)
_LONG_NAMES = {"-c": "--conf", "-h": "--help", "-v": "--verbose"}
_ACTIONS = ("--help", "--kill", "--status", "--usage-error", "--version")
_WITH_EQUALS = re.compile("(--[^=]+)=([^\n\r\x85\u2028\u2029]+)")
# These classes come with Spark, and their own options may be mixed with spark-submit's.
_MAIN_FILE_BY_CLASS = {
    "org.apache.spark.repl.Main": "spark-shell",
    "org.apache.spark.sql.application.ConnectRepl": "connect-shell",
    "org.apache.spark.sql.connect.service.SparkConnectServer": NO_MAIN_FILE,
    "org.apache.spark.sql.hive.thriftserver.HiveThriftServer2": NO_MAIN_FILE,
    "org.apache.spark.sql.hive.thriftserver.SparkSQLCLIDriver": NO_MAIN_FILE,
}


@dataclass
class CommandLine:
    """The words of a command line, by their meaning. Of a repeated option, the last counts."""

    options: dict[str, str] = field(default_factory=dict)  # A switch's value is empty.
    conf: dict[str, tuple[str, str]] = field(default_factory=dict)  # The value, and its option.
    extra_properties_files: list[str] = field(default_factory=list)
    actions: list[str] = field(default_factory=list)  # Options that ask for no submission.
    main: str | None = None
    args: list[str] = field(default_factory=list)


def parse(words: Sequence[str]) -> CommandLine:
    """Return a command line's meaning, or raise InvalidInput."""
    line, rest = CommandLine(), iter(words)
    for word in rest:
        match = _WITH_EQUALS.fullmatch(word)
        name, value = (match[1], match[2]) if match else (_LONG_NAMES.get(word, word), None)
        if name in SWITCHES:
            _set_option(line, name, "")
        elif name in OPTIONS:
            if value is None and (value := next(rest, None)) is None:
                raise InvalidInput.of(f"Missing argument for option '{word}'.", "Give its value.")
            _set_option(line, name, _without_return(value))
        elif line.main:
            line.args.append(_without_return(word))
        elif word.startswith("-"):
            raise InvalidInput.of(f"Unrecognized option: {word}", _fix_for_unknown(word))
        else:
            line.main = _without_return(word)
            line.args += map(_without_return, rest)
    return line


def _set_option(line: CommandLine, name: str, value: str) -> None:
    line.options[name] = value
    if name == "--conf":
        key, equals, value = value.partition("=")
        if not equals:
            raise InvalidInput.of(f"Invalid argument to --conf: {key}", "Write --conf KEY=VALUE.")
        line.conf[key] = value, f"--conf {key}"
    elif name in _KEY_BY_LAUNCHER_OPTION:
        line.conf[_KEY_BY_LAUNCHER_OPTION[name]] = value, name
    elif name == "--extra-properties-file":
        line.extra_properties_files.append(value)
    elif name == "--class":
        line.main = _MAIN_FILE_BY_CLASS.get(value, line.main)
    elif name in _ACTIONS:
        line.actions.append(name)


def _without_return(word: str) -> str:
    """Drop what a script with Windows line ends leaves on a word, as Spark's launcher does."""
    return word.removesuffix("\r")


def _fix_for_unknown(word: str) -> str:
    name = word.partition("=")[0]
    if name in OPTIONS:
        return f"Write {name} and its value as two words."
    if close := get_close_matches(name, OPTIONS | SWITCHES, n=1, cutoff=0.8):
        return f"Did you mean {close[0]}?"
    return (
        "The job's arguments go after its main file, and Berth's own options before the command, "
        "as in `berth --server URL spark-submit`."
    )
