"""Compiles SQLAlchemy's statements to the SQL and the arguments that a driver takes.

SQLAlchemy's asyncio engine would do this too, but costs several times what these statements do.
Without it, nothing converts values or fills in Python defaults, so a statement that needs either is
refused when it is compiled.
"""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy.sql.compiler import SQLCompiler

Query = sa.Select[*tuple[Any, ...]]
Statement = Query | sa.UpdateBase | sa.TextClause
Parameters = Mapping[str, Any]

# Both drivers take and return values of these types as they are.
_NATIVE_TYPES = frozenset(
    {sa.BigInteger, sa.Boolean, sa.Double, sa.Float, sa.Integer, sa.LargeBinary, sa.String, sa.Text}
    | {sa.types.NullType}
)


class UnsupportedStatement(TypeError):
    """A statement relies on a part of SQLAlchemy's engine, which the store does not use."""


class Statements:
    """Compiles each statement object once, so a frequent one should be a constant."""

    def __init__(self, dialect: sa.Dialect) -> None:
        self._compile = functools.lru_cache(maxsize=512)(functools.partial(_compile, dialect))

    def bind(self, statement: Statement, parameters: Parameters) -> tuple[str, Sequence[Any]]:
        compiled = self._compile(statement, tuple(parameters))
        if compiled.post_compile_params:  # An IN list, whose length is part of the text.
            expanded = compiled.construct_expanded_state(dict(parameters))
            return expanded.statement, expanded.positional_parameters
        values = compiled.construct_params(dict(parameters)) or {}
        return compiled.string, [values[name] for name in compiled.positiontup or ()]

    def bind_each(
        self, statement: Statement, rows: Sequence[Parameters]
    ) -> tuple[str, list[list[Any]]]:
        """Bind one statement to many rows, each of which gives every parameter."""
        compiled = self._compile(statement, tuple(rows[0]))
        names = compiled.positiontup or ()
        return compiled.string, [[row[name] for name in names] for row in rows]


def _compile(dialect: sa.Dialect, statement: Statement, names: tuple[str, ...]) -> SQLCompiler:
    compiled = statement.compile(dialect=dialect, column_keys=list(names))
    for column in (*compiled.insert_prefetch, *compiled.update_prefetch):
        raise UnsupportedStatement(
            f"{column} has a Python default, which the store would not apply. "
            "Give it a `server_default`, or pass its value."
        )
    results = () if isinstance(statement, sa.TextClause) else statement.exported_columns
    for value in (*compiled.binds.values(), *results):
        if type(value.type) not in _NATIVE_TYPES:
            raise UnsupportedStatement(
                f"{value.key} is of type {value.type!r}, which the store would not convert. "
                "Use Text or a number, and convert it where the row is made."
            )
    return compiled
