"""Turns SQLAlchemy's statements into what a driver takes.

Its own asyncio engine would do that too, but costs several times what these statements do.
"""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy.sql.compiler import SQLCompiler

Statement = sa.Select[*tuple[Any, ...]] | sa.UpdateBase | sa.TextClause
Parameters = Mapping[str, Any]


class Statements:
    """Each statement object is compiled once, so a frequent one should be a constant."""

    def __init__(self, dialect: sa.Dialect) -> None:
        @functools.lru_cache(maxsize=512)
        def compiled(statement: Statement, names: tuple[str, ...]) -> SQLCompiler:
            return statement.compile(dialect=dialect, column_keys=list(names))

        self._compiled = compiled

    def bind(self, statement: Statement, parameters: Parameters) -> tuple[str, Sequence[Any]]:
        compiled = self._compiled(statement, tuple(parameters))
        if compiled.post_compile_params:  # An IN list, whose length is part of the text.
            expanded = compiled.construct_expanded_state(dict(parameters))
            return expanded.statement, expanded.positional_parameters
        values = compiled.construct_params(dict(parameters)) or {}
        return compiled.string, [values[name] for name in compiled.positiontup or ()]

    def bind_each(
        self, statement: Statement, rows: Sequence[Parameters]
    ) -> tuple[str, list[list[Any]]]:
        """Every row gives every parameter."""
        compiled = self._compiled(statement, tuple(rows[0]))
        names = compiled.positiontup or ()
        return compiled.string, [[row[name] for name in names] for row in rows]
