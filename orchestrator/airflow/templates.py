"""Renders a job's Jinja, and leaves the placeholders that Spark and its operator fill in."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import jinja2
from airflow.sdk import DAG, Context

from orchestrator.errors import Fault, InvalidInput
from orchestrator.spec.placeholders import OPENS_FILLED_IN

_HIDDEN_BRACES = "\ufdd0"  # A noncharacter, which no text holds.


def keeping_placeholders(text: str, render: Callable[[str], Any]) -> Any:
    """Render a template, in which `{{APP_ID}}` and the like stay as they are."""
    hidden, count = OPENS_FILLED_IN.subn(_HIDDEN_BRACES, text)
    rendered = render(hidden)
    return _with_braces(rendered) if count else rendered


def _with_braces(value: Any) -> Any:
    """Undo the hiding. A DAG that renders native objects may have made a list or a dict."""
    if isinstance(value, dict):
        return {key: _with_braces(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_with_braces, value))
    return value.replace(_HIDDEN_BRACES, "{{") if isinstance(value, str) else value


def render_job_file(dag: DAG, context: Context, text: str, file: str) -> str:
    """Return a job file's text with the task's variables filled in, or raise InvalidInput."""
    environment = dag.get_template_env(force_sandboxed=True)  # Which renders text, not objects.
    try:
        return str(
            keeping_placeholders(text, lambda it: environment.from_string(it).render(context))
        )
    except jinja2.TemplateError as error:
        problem = f"Jinja cannot render this: {str(error.message).rstrip('.')}."
        fix = "Mend the template, or put text that is not Jinja's in {% raw %} and {% endraw %}."
        raise InvalidInput(
            [Fault((), problem, fix, file, getattr(error, "lineno", None))]
        ) from None
