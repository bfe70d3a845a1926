"""Makes a path relative to the shipped folder open the same file in every working directory.

Spark unpacks the bundle below a working directory, so each top-level entry gets a symbolic link
beside it. The driver's are made before it starts. The executors' go in a tar in `spark.files`,
which Spark extracts in each executor's working directory, however late that starts.

A pod's init container and the `local` backend run the same shell commands.
"""

from __future__ import annotations

import posixpath
import shlex
from collections.abc import Iterable
from urllib.parse import unquote

from orchestrator.plan.model import Plan
from orchestrator.plan.staging import CODE, LINKS
from orchestrator.spec.fields import RoleName
from orchestrator.spec.job import Deps

# Lets `addFile` replace a link that has the name of its file.
CONF = {"spark.files.overwrite": "true"}

# A working directory is on the JVM's class path, where Hadoop would take `*-site.xml` as its conf.
# With HIDE_MODULES, nothing is linked that Python would import in place of another module.
FUNCTIONS = """\
link_entries() ( # FOLDER TARGET INTO SKIPPED HIDE_MODULES
  mkdir -p "$3"
  for path in "$1"/* "$1"/.[!.]* "$1"/..?*; do
    name=${path##*/}
    case /$4/ in */"$name"/*) continue ;; esac
    case $5/$name in yes/*.py | no/*-site.xml | yes/*-site.xml) continue ;; esac
    if [ ! -e "$path" ] || [ -e "$3/$name" ] || [ -L "$3/$name" ]; then continue; fi
    if [ "$5" = yes ] && [ -f "$path/__init__.py" ]; then
      case $2 in /*) target=$2 ;; *) target=../$2 ;; esac
      link_entries "$path" "$target/$name" "$3/$name" __init__.py nested
    else
      ln -s "$2/$name" "$3/$name"
    fi
  done
)
pack_entries() ( # FOLDER ARCHIVE
  cd "$1"
  # It names entries, and not `.`, whose times and mode an executor may not set.
  : >.berth-links
  ls -A | sed 's,^,./,' >.berth-links
  TAR_OPTIONS=--no-unquote tar -cf "$2" -T .berth-links
)"""


def name_in_working_dir(location: str, *, with_alias: bool = True) -> str:
    """Return the name that Spark gives a dependency in a working directory."""
    file, _, alias = location.partition("#")
    path = unquote(file.partition("?")[0]) if ":/" in file else file
    return alias if alias and with_alias else posixpath.basename(path)


def link_for_driver(plan: Plan, code: str, working_dir: str) -> str:
    """Return the command that links the entries of `code`, so that even the JVM finds them."""
    return _link(code, code, working_dir, _taken_names(plan, "driver"), hide_modules=False)


def pack_for_executors(plan: Plan, code: str, target: str, inbox: str) -> list[str]:
    """Return the commands that put the executors' links in the inbox, by way of `links` in it."""
    # A Python worker imports from its working directory before it tries any import root.
    hide_modules = plan.python_path[:1] not in ((), (".",))
    folder, taken = f"{inbox}/links", _taken_names(plan, "executor")
    return [
        _link(code, target, folder, taken, hide_modules=hide_modules),
        shlex.join(["pack_entries", folder, f"{inbox}/{LINKS}"]),
    ]


def link_folder_named_code(code: str) -> str:
    """Return the command that lets `code/NAME` also open a file in a shipped folder `code`."""
    return _link(f"{code}/{CODE}", CODE, code, (), hide_modules=True)


def _link(folder: str, target: str, into: str, taken: Iterable[str], *, hide_modules: bool) -> str:
    skipped, hidden = "/".join(sorted(taken)), "yes" if hide_modules else "no"
    return shlex.join(["link_entries", folder, target, into, skipped, hidden])


def _taken_names(plan: Plan, role: RoleName) -> set[str]:
    """Return the names that Spark writes to in a role's working directory."""
    names = set()
    for field in Deps.FILE_LISTS:
        with_alias = role == "driver" or field == "archives"
        locations = getattr(plan.staging.deps, field)
        names |= {name_in_working_dir(each, with_alias=with_alias) for each in locations}
    if plan.runs_on_jvm:
        names.add(name_in_working_dir(plan.staging.main))
    return names
