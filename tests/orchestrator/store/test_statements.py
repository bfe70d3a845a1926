import pytest
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from orchestrator.store.statements import Statements, UnsupportedStatement

DIALECTS = pytest.mark.parametrize("dialect", [sqlite.dialect(), postgresql.asyncpg.dialect()])


def table_with(*arguments, **options):
    columns = sa.Column("id", sa.Text), sa.Column("new", *arguments, **options)
    return sa.Table("t", sa.MetaData(), *columns)


@DIALECTS
@pytest.mark.parametrize("kind", [sa.JSON, sa.DateTime, sa.Enum("a", name="e"), sa.Uuid])
def test_a_type_that_would_go_unconverted_is_refused(dialect, kind):
    table, statements = table_with(kind), Statements(dialect)
    for statement, parameters in [
        (table.insert(), {"id": "a", "new": "a"}),
        (table.update(), {"new": "a"}),
        (table.select(), {}),
        (table.delete().returning(table.c.new), {}),
    ]:
        with pytest.raises(UnsupportedStatement, match="new is of type"):
            statements.bind(statement, parameters)


@DIALECTS
def test_a_python_default_is_refused_unless_a_value_is_given(dialect):
    table, statements = table_with(sa.Integer, default=1, onupdate=lambda: 2), Statements(dialect)
    for statement in (table.insert(), table.update()):
        with pytest.raises(UnsupportedStatement, match=r"t\.new has a Python default"):
            statements.bind_each(statement, [{"id": "a"}])
        assert statements.bind(statement, {"id": "a", "new": 5})[1] == ["a", 5]
