"""Describes the parts of Berth's surface that are read by importing it.

`python python_surface.py` prints them as JSON, for the Berth that is first on PYTHONPATH. So this
file imports nothing else of the tests, and only those of Berth's modules that every release has.
"""

import dataclasses
import enum
import inspect
import json
import re
from importlib import import_module
from inspect import Parameter

import pydantic

from orchestrator.access.identity import Token
from orchestrator.cli.commands import app
from orchestrator.errors import Fault
from orchestrator.plan import make_plan
from orchestrator.records import AttemptRecord, JobRecord
from orchestrator.spec import read_config, read_jobs
from orchestrator.status import AttemptStatus, Executors, Links

PUBLIC_MODULES = (
    "orchestrator",
    "orchestrator.check",
    "simulator",
    "simulator.admission",
    "simulator.replay",
)
# Release 0.1.0 returned these to its callers, though it did not export them.
RETURNED_TYPES = (AttemptStatus, Executors, Fault, Links)
# Of these large types, only these members are public. docs/python.md has the same table.
PROMISED_MEMBERS = {
    "Config": ["to_json"],
    "Job": ["args", "main", "name", "to_json"],
    "JobFile": ["jobs", "warnings"],
    "Plan": ["conf", "instances", "min_instances", "name", "namespace"],
    "Pod": ["labels", "name", "namespace", "node"],
}

PLATFORM = {
    "namespace": "etl",
    "defaults": {
        "image": "spark:4.0.0",
        "env": {"REGION": "east"},
        "interruptible": {"nodeSelector": {"capacity": "spot"}},
        "podTemplate": {"spec": {"tolerations": [{"key": "batch", "operator": "Exists"}]}},
    },
    "queues": {"nightly": {"defaults": {"executor": {"memory": "4g"}}}},
}
JOBS = {
    "plain": {"main": "local:///opt/app/etl.py"},
    "on spot, in a queue": {"main": "local:///app.py", "queue": "nightly", "interruptible": True},
    "ships code": {"main": "job.py", "bundle": "ab" * 32, "deps": {"pip": ["six"]}},
    "ships a jar": {"main": "app.jar", "mainClass": "app.Main", "bundle": "ab" * 32},
    "SparkApplication": {
        "apiVersion": "sparkoperator.k8s.io/v1beta2",
        "kind": "SparkApplication",
        "metadata": {"name": "pi"},
        "spec": {"mainApplicationFile": "local:///pi.py", "driver": {"labels": {"team": "a"}}},
    },
}


def describe():
    return {
        "python": python_names(),
        "commands": dict(commands(app, "berth")),
        "stored fields": {
            model.__name__: [field.alias or name for name, field in model.model_fields.items()]
            for model in (JobRecord, AttemptRecord, Token)
        },
        "plan digests": plan_digests(),
    }


def exports():
    """Return every exported object, by its dotted name."""
    modules = map(import_module, PUBLIC_MODULES)
    return {f"{it.__name__}.{name}": getattr(it, name) for it in modules for name in it.__all__}


def python_names():
    named = {f"orchestrator.{each.__name__}": each for each in RETURNED_TYPES} | exports()
    return dict(entry for name in sorted(named) for entry in describe_object(name, named[name]))


def describe_object(name, value):
    """Yield a name and a description for the object, and for each of its methods."""
    if inspect.ismodule(value):
        for member, cls in inspect.getmembers(value, inspect.isclass):
            if cls.__module__ == value.__name__ and not member.startswith("_"):
                yield from describe_object(f"{name}.{member}", cls)
    elif isinstance(value, enum.EnumType):
        yield name, {"members": {member.name: member.value for member in value}}
        yield from _describe_members(name, value)
    elif inspect.isclass(value):
        yield name, _describe_class(value)
        yield from _describe_members(name, value)
    elif inspect.isroutine(value):
        yield name, {"call": _kind_of_call(value), **_parameters(value)}
    else:
        yield name, {"values": list(map(str, value))} if isinstance(value, tuple) else {}


def is_berths(cls):
    return cls.__module__.partition(".")[0] in PUBLIC_MODULES


def members_of(cls):
    """Return the public names that Berth gives a class, without those of `str` or `BaseModel`."""
    names = set()
    for base in filter(is_berths, cls.__mro__):
        names |= {*vars(base), *inspect.get_annotations(base)}
        if inspect.isfunction(init := vars(base).get("__init__")):
            names |= _assigned_in(init) if not dataclasses.is_dataclass(base) else set()
    protocols = {"__enter__", "__aenter__", "__iter__", "__len__", "__contains__"}
    public = {name for name in names if not name.startswith("_") or name in protocols}
    public &= set(PROMISED_MEMBERS.get(cls.__name__, public))
    return sorted(public - {"model_config", "model_post_init"})


def _assigned_in(method):
    targets = re.findall(r"^\s*(self\.[^=(]*)=", inspect.getsource(method), re.M)
    return set(re.findall(r"self\.(\w+)", " ".join(targets)))


def _describe_class(cls):
    description = {"attributes": [it for it in members_of(cls) if not _is_method(cls, it)]}
    if cls.__name__ in PROMISED_MEMBERS:  # Callers get these from a function, and build none.
        return description
    if issubclass(cls, pydantic.BaseModel):
        required = [name for name, field in cls.model_fields.items() if field.is_required()]
        return description | {"required": required}
    if issubclass(cls, Exception):
        description["caught as"] = [base.__name__ for base in cls.__mro__[1:-2]]
    if issubclass(cls, tuple):
        description["unpacks into"] = len(cls._fields)
    return description | _parameters(cls)


def _describe_members(name, cls):
    for member in members_of(cls):
        if _is_method(cls, member):
            yield from describe_object(f"{name}.{member}", getattr(cls, member))
        elif isinstance(cls, enum.EnumType) and member not in cls.__members__:
            yield f"{name}.{member}", {}


def _is_method(cls, name):
    value = getattr(cls, name, None)
    return inspect.isfunction(value) or inspect.ismethod(value)


def _kind_of_call(function):
    if inspect.iscoroutinefunction(function):
        return "await"
    return "async for" if inspect.isasyncgenfunction(function) else "plain"


def _parameters(function):
    given = [it for it in inspect.signature(function).parameters.values() if it.name != "self"]

    def names(*kinds):
        return [it.name for it in given if it.kind in kinds and not it.name.startswith("_")]

    variadic = Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD
    return {
        "positional": names(Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD),
        "keywords": names(Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY),
        "variadic": [it.kind.description for it in given if it.kind in variadic],
        "required": [it.name for it in given if it.default is it.empty and it.kind not in variadic],
    }


def commands(group, prefix):
    for word in group:
        if word.startswith("-"):
            continue
        if group[word].default_command:
            yield f"{prefix} {word}", _describe_command(group[word])
        else:
            yield from commands(group[word], f"{prefix} {word}")


def _describe_command(command):
    collection = command.assemble_argument_collection(default_parameter=app.default_parameter)
    arguments = [it for it in collection if not it.children]
    flags = [(name, it) for it in arguments for name in it.names if name.startswith("-")]
    return {
        "positional": [it.name for it in arguments if it.index is not None],
        "required": [it.name for it in arguments if it.required],
        "switches": [name for name, it in flags if it.is_flag()],
        "options": [name for name, it in flags if not it.is_flag()],
        "choices": {it.name: list(it.get_choices() or ()) for it in arguments},
        "environment": {it.name: list(it.parameter.env_var or ()) for it in arguments},
    }


def plan_digests():
    """A running attempt is matched with its plan by this digest, across an upgrade."""
    config = read_config(json.dumps(PLATFORM).encode()).config
    jobs = {name: read_jobs(json.dumps(job).encode()).jobs[0] for name, job in JOBS.items()}
    return {name: make_plan(config, job).digest for name, job in jobs.items()}


if __name__ == "__main__":
    print(json.dumps(describe()))
