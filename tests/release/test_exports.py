"""The public names are enough to use the public calls, quick to import, and all in the manual."""

import inspect
import re
import subprocess
import sys
import typing

import pytest

import orchestrator.check
from tests.release.python_surface import PROMISED_MEMBERS, exports, is_berths, members_of
from tests.support.shared import ROOT


def annotations_of(value):
    """Return the types that a function takes and gives, or those of a class's public members."""
    if not inspect.isclass(value):
        return list(typing.get_type_hints(value).values()) if inspect.isroutine(value) else []
    members, fields = members_of(value), {}
    for base in filter(is_berths, value.__mro__):
        fields |= inspect.get_annotations(base, eval_str=True)
    found = [hint for name, hint in fields.items() if name in members]
    for name in members:
        member = getattr(value, name, None)
        found += annotations_of(getattr(member, "fget", None) or getattr(member, "func", member))
    if value.__name__ not in PROMISED_MEMBERS and inspect.isfunction(value.__init__):
        found += annotations_of(value.__init__)
    return found


def classes_in(annotation):
    if inspect.isclass(annotation) and not typing.get_args(annotation):
        yield annotation
    for part in annotation if isinstance(annotation, list) else typing.get_args(annotation):
        yield from classes_in(part)


def unexported_types(package):
    """Return each of Berth's types that the package's public names mention and none exports."""
    exported = exports()
    return {
        f"{cls.__name__}, in {name}"
        for name, value in exported.items()
        if name.startswith(f"{package}.")
        for cls in classes_in(annotations_of(value))
        if is_berths(cls) and cls not in exported.values()
    }


def test_every_type_that_a_public_call_takes_or_gives_is_exported():
    assert unexported_types("orchestrator") == set()


@pytest.mark.parametrize(
    ("module", "name", "user"),
    [
        (orchestrator, "AttemptStatus", "orchestrator.JobStatus"),
        (orchestrator, "Fault", "orchestrator.InvalidInput"),
        (orchestrator, "JobStatus", "orchestrator.BlockingClient"),
        (orchestrator.check, "Plan", "orchestrator.check.place_plan"),
    ],
)
def test_a_type_that_is_not_exported_is_found(monkeypatch, module, name, user):
    monkeypatch.setattr(module, "__all__", [it for it in module.__all__ if it != name])
    assert f"{name}, in {user}" in unexported_types("orchestrator")


@pytest.mark.parametrize(
    ("statement", "unwanted"),
    [
        ("import orchestrator", {"aiohttp", "numpy", "pydantic"}),
        ("from orchestrator import Config, Job, JobStatus, read_jobs", {"aiohttp", "numpy"}),
        ("from orchestrator import BlockingClient", {"numpy"}),
    ],
)
def test_an_import_loads_only_what_it_needs(statement, unwanted):
    command = sys.executable, "-c", f"{statement}; import sys; print(*sys.modules)"
    loaded = subprocess.check_output(command, cwd=ROOT, text=True).split()
    assert unwanted.intersection(loaded) == set()


def test_a_shell_completes_names_that_are_not_yet_loaded():
    assert set(orchestrator.__all__) <= set(dir(orchestrator))
    assert not hasattr(orchestrator, "Unheard")


def rows_under(heading):
    """Return the names in code font in each cell of the table under a heading of the manual."""
    section = (ROOT / "docs/python.md").read_text().split(f"# {heading}\n")[1].split("\n#")[0]
    rows = (line.split("|")[1:-1] for line in section.splitlines() if line.startswith("| `"))
    return [[re.findall(r"`([\w.]+)(?:\(\))?`", cell) for cell in row] for row in rows]


def test_the_manual_lists_exactly_the_public_names():
    rows = rows_under("Public names")
    listed = [f"{module}.{name}" for (module,), _, names in rows for name in names]
    assert sorted(listed) == sorted(exports())


def test_the_manual_lists_the_promised_members_and_they_exist():
    listed = {name: sorted(members) for (name,), members in rows_under("Partly public types")}
    classes = {value.__name__: value for value in exports().values() if inspect.isclass(value)}
    assert listed == PROMISED_MEMBERS == {name: members_of(classes[name]) for name in listed}
