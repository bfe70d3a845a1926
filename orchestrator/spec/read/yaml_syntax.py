"""Parses YAML text into nodes, within the limits on depth and aliases, or says what is wrong."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

import yaml

from orchestrator.errors import Fault, InvalidInput
from orchestrator.spec import placeholders
from orchestrator.spec.read import aliases
from orchestrator.spec.read.yaml_values import (
    MAX_DEPTH,
    TOO_DEEP,
)

_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def compose_yaml(text: str) -> Iterator[yaml.Node]:
    """Yield the root node of each document, or raise InvalidInput."""
    try:
        # Check the depth first: the composer recurses in C, and could overflow the stack.
        aliases.check_aliases(_within_depth(yaml.parse(text, _Loader)), len(text))
        yield from yaml.compose_all(text, _Loader)
    except aliases.TooManyAliases as error:
        raise InvalidInput([Fault((), error.problem, aliases.FIX, line=error.line)]) from None
    except yaml.YAMLError as error:
        raise InvalidInput([_syntax_fault(error, text)]) from None


def _within_depth(events: Iterable[yaml.Event]) -> Iterator[yaml.Event]:
    depth = 0
    for event in events:
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise InvalidInput([TOO_DEEP])
        yield event


def _syntax_fault(error: yaml.YAMLError, text: str) -> Fault:
    """Describe a YAML syntax error, with a fix for its likeliest cause."""
    if not isinstance(error, yaml.MarkedYAMLError) or error.problem_mark is None:
        return Fault((), "This holds control characters.", "Give a YAML or JSON text file.")
    lines, index = text.split("\n"), error.problem_mark.line
    nearby = "\n".join(lines[max(0, index - 1) : index + 1])
    if slot := re.search(r"(?<![\"'])\{slot[^{}]{0,200}\}", nearby):
        return Fault((), f"YAML can't read a bare {slot[0]}.", "Put it in quotes.", line=index + 1)
    if placeholder := re.search(r"\{\{.{0,200}?\}\}|\{(?!slot)\w+\}", nearby):
        problem = f"This holds an unrendered {placeholder[0]}."
        return Fault((), problem, placeholders.FIX, line=index + 1)
    if re.search(r"(?:cron|schedule): *[*@]", nearby):
        fix = 'Put the expression in quotes, as in `cron: "*/5 * * * *"`.'
    elif "```" in nearby:
        fix = "Remove the Markdown fences."
    elif "\t" in nearby:
        fix = "Indent with spaces, not tabs."
    elif "\N{NO-BREAK SPACE}" in nearby:
        fix = "Replace the no-break spaces with ordinary ones."
    else:
        fix = "Check the indentation, brackets and quotes on this line and the one before."
    return Fault((), f"This is not valid YAML or JSON: {error.problem}.", fix, line=index + 1)
