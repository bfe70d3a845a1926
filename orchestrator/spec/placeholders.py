"""Finds the placeholders of templates that were never rendered: Helm's, Jinja's, a shell's."""

from __future__ import annotations

import re

from orchestrator.errors import Fault, FieldPath

FIX = "Render the template first, or write the value in its place."

# Spark fills in the first two, and the operator fills in `{{$appName}}` and `{{$appNamespace}}`.
_FILLED_IN = r"(?:APP_ID|EXECUTOR_ID|\s*\$app\w+\s*)\}\}"
_BRACES = rf"\{{\{{(?!{_FILLED_IN})[^{{}}]{{0,200}}\}}\}}"

BRACES = re.compile(_BRACES)
OPENS_FILLED_IN = re.compile(rf"\{{\{{(?={_FILLED_IN})")
# Some conf keys, such as that of the executors' log URL, take more names in capitals.
NOT_SPARKS = re.compile(rf"(?!\{{\{{[A-Z_]+\}}\}}){_BRACES}")
# For a URL or a name, in which a shell's variable is wrong too.
BRACES_OR_VARIABLE = re.compile(rf"{_BRACES}|\$\{{\w{{1,200}}\}}")
# For a value that is wrong anyway, where any of these is the likely cause.
ANY = re.compile(rf"{_BRACES}|\{{%[^{{}}]{{0,200}}%\}}|\$\{{[^{{}}]{{1,200}}\}}")
# For free text, which may be a template of the job's own: only Helm's and Airflow's variables.
OF_A_TOOL = re.compile(
    r"\{\{(?=[^{}]{0,200}\}\})[^{}]*?"
    r"(?:\.(?:Values|Release|Chart)\."
    r"|(?<![\w.])(?:(?:params|var|conn|dag_run|macros|task_instance|ti)[.\[]|(?:ds|ts)(?:_nodash)?\b))"
    r"[^{}]*\}\}"
)


def unrendered(text: str, pattern: re.Pattern[str] = ANY, path: FieldPath = ()) -> Fault | None:
    """Return the fault of the first placeholder in the text, if there is one."""
    found = pattern.search(text)
    return Fault(path, f"This holds an unrendered {found[0]}.", FIX) if found else None
