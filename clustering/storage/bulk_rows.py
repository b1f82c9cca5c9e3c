"""Moving many rows at once, several times faster than Django does one at a time and as text."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from django.contrib.postgres.aggregates import ArrayAgg
from django.core.exceptions import EmptyResultSet
from django.db import connection, models
from django.db.models.expressions import RawSQL
from psycopg import Cursor, sql

from clustering.tracks.arrays import Array

ANALYZE_AFTER_ROWS = 300


def columns_of(rows: models.QuerySet[Any], *fields: str | models.Q | models.Expression) -> list[list[Any]]:
    """A list for each field. All are in the same order, which is arbitrary."""
    arrays = rows.aggregate(**{f"c{i}": ArrayAgg(field, default=[]) for i, field in enumerate(fields)})
    return list(arrays.values())


def binary_rows(query: models.QuerySet[Any, tuple[Any, ...]]) -> list[tuple[Any, ...]]:
    """A `values_list`, with no conversion by Django's fields."""
    try:
        statement, parameters = query.query.sql_with_params()
    except EmptyResultSet:
        return []
    return binary_query(statement, parameters)


def binary_query(statement: str, parameters: Any) -> list[tuple[Any, ...]]:
    connection.ensure_connection()
    with connection.wrap_database_errors, Cursor(connection.connection) as cursor:
        # Parameters are inlined, as Django does, because binding a geometry would need its type's current OID.
        return cursor.execute(connection.ops.compose_sql(statement, parameters), binary=True).fetchall()  # type: ignore[attr-defined]


def is_any_of(column: str, keys: Array) -> RawSQL:
    """A condition like `column__in`, which takes Django far longer to prepare for thousands of keys."""
    return RawSQL(
        f"{column} = ANY(%s::int8[])", [f"{{{','.join(map(str, keys.tolist()))}}}"], models.BooleanField()
    )


def analyse(model: type[models.Model], added: int = 0) -> None:
    """Runs ANALYZE once enough rows have changed. `added` counts the rows that this transaction added.

    Without it, PostgreSQL estimates one row for a new run or dataset, and joins take quadratic time.
    Autovacuum would analyse the table only once a tenth of it had changed.
    """
    table = model._meta.db_table
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_stat_get_mod_since_analyze(%s::regclass)", [table])
        if cursor.fetchone()[0] + added >= ANALYZE_AFTER_ROWS:
            cursor.execute(f"ANALYZE (SKIP_LOCKED) {table}")


def copy_rows(
    model: type[models.Model], columns: Mapping[str, str], rows: Iterable[tuple[object, ...]]
) -> None:
    """`columns` maps each column to the PostgreSQL type whose binary form its values are sent in."""
    statement = sql.SQL("COPY {} ({}) FROM STDIN (FORMAT BINARY)").format(
        sql.Identifier(model._meta.db_table), sql.SQL(", ").join(map(sql.Identifier, columns))
    )
    with connection.wrap_database_errors, connection.cursor() as cursor, cursor.copy(statement) as copy:
        copy.set_types(list(columns.values()))
        for row in rows:
            copy.write_row(row)


def update_rows(rows: Sequence[models.Model], fields: Sequence[str]) -> None:
    """Like `bulk_update`, whose CASE for each value takes Django seconds to build. None of the rows may be gone."""
    if rows:
        type(rows[0])._default_manager.bulk_create(
            rows, 1000, update_conflicts=True, update_fields=fields, unique_fields=["pk"]
        )
