"""Moving many rows at once, several times faster than Django does one at a time and as text."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from django.core.exceptions import EmptyResultSet
from django.db import connection, models
from django.db.models.expressions import RawSQL
from psycopg import Copy, Cursor, sql

from clustering.tracks.arrays import Array

ANALYZE_AFTER_ROWS = 300
KEYS_AT_ONCE = 20_000
# The binary forms of PostgreSQL's types of fixed size.
WIRE_TYPES = {"bool": "?", "int4": ">i4", "int8": ">i8", "float8": ">f8", "uuid": "V16"}
COPY_HEADER, COPY_TRAILER, COPIED_AT_ONCE = b"PGCOPY\n\xff\r\n" + bytes(9), b"\xff\xff", 10_000


def columns_of(
    rows: models.QuerySet[Any], *fields: tuple[str | models.Q | models.Expression, str]
) -> list[Array]:
    """An array for each field and its PostgreSQL type. All are in the same order, which is arbitrary.

    The database packs them into one string, which takes a tenth of the time that rows would. A null float is NaN.
    """
    packed = (
        models.Func(field, template=f"{kind}send(coalesce((%(expressions)s)::{kind}, '{_null(kind)}'))")
        for field, kind in fields
    )
    whole = models.Func(
        *packed,
        template="string_agg(%(expressions)s, '')",
        arg_joiner=" || ",
        output_field=models.BinaryField(),
    )
    [(data,)] = binary_rows(rows.order_by().values_list(whole)) or [(None,)]
    records = np.frombuffer(data or b"", [(str(i), WIRE_TYPES[kind]) for i, (_, kind) in enumerate(fields)])
    return [
        records[name].astype(records[name].dtype.newbyteorder("=")) for name in map(str, range(len(fields)))
    ]


def _null(kind: str) -> str:
    return "NaN" if kind == "float8" else "0"


def keys_of(rows: models.QuerySet[Any], field: str = "pk") -> Array:
    return columns_of(rows, (field, "int8"))[0]


def count_of(rows: models.QuerySet[Any]) -> models.Subquery:
    return models.Subquery(
        rows.values(count=models.Func(template="count(*)", output_field=models.IntegerField()))
    )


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


def write_bytes(model: type[models.Model], key: Any, column: str, data: bytes) -> None:
    """To one row. Django would send them as text, in several copies of twice their size."""
    statement = f"UPDATE {model._meta.db_table} SET {column} = %b WHERE {model._meta.pk.column} = %s"
    with connection.wrap_database_errors, Cursor(connection.connection) as cursor:
        cursor.execute(statement, [data, key])


def array_literal(values: Array) -> str:
    """Of whole numbers or booleans."""
    return f"{{{str(values.astype(int).tolist())[1:-1]}}}"


def is_any_of(column: str, keys: Array) -> RawSQL:
    """A condition like `column__in`, which takes Django far longer to prepare for thousands of keys."""
    return RawSQL(f"{column} = ANY(%s::int8[])", [array_literal(keys)], models.BooleanField())


def in_parts(count: int) -> list[slice]:
    """Of so many keys, as many as one query should name."""
    return [slice(start, start + KEYS_AT_ONCE) for start in range(0, count, KEYS_AT_ONCE)]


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
    with _copying(model, columns) as copy:
        copy.set_types(list(columns.values()))
        for row in rows:
            copy.write_row(row)


def copy_columns(model: type[models.Model], count: int, columns: Mapping[str, tuple[str, Any]]) -> None:
    """Each column is one of the `WIRE_TYPES`, and an array of `count` values or one value for all."""
    layout = [("fields", ">i2")]
    for name, (kind, _) in columns.items():
        layout += [(f"{name} size", ">i4"), (name, WIRE_TYPES[kind])]
    with _copying(model, columns) as copy:
        copy.write(COPY_HEADER)
        for start in range(0, count, COPIED_AT_ONCE):
            records = np.empty(min(COPIED_AT_ONCE, count - start), layout)
            records["fields"] = len(columns)
            for name, (_, values) in columns.items():
                records[f"{name} size"] = records[name].itemsize
                records[name] = values[start : start + len(records)] if np.ndim(values) else values
            copy.write(records.tobytes())
        copy.write(COPY_TRAILER)


@contextmanager
def _copying(model: type[models.Model], columns: Iterable[str]) -> Iterator[Copy]:
    statement = sql.SQL("COPY {} ({}) FROM STDIN (FORMAT BINARY)").format(
        sql.Identifier(model._meta.db_table), sql.SQL(", ").join(map(sql.Identifier, columns))
    )
    with connection.wrap_database_errors, connection.cursor() as cursor, cursor.copy(statement) as copy:
        yield copy


def update_rows(rows: Sequence[models.Model], fields: Sequence[str]) -> None:
    """Like `bulk_update`, whose CASE for each value takes Django seconds to build."""
    if rows:
        meta = rows[0]._meta
        columns = [each.attname for each in meta.concrete_fields if each.name in fields]
        values = json.dumps(
            [{name: getattr(row, name) for name in ("id", *columns)} for row in rows], default=str
        )
        with connection.cursor() as cursor:
            cursor.execute(
                f"UPDATE {meta.db_table} AS stored SET {', '.join(f'{name} = given.{name}' for name in columns)}"
                f" FROM json_populate_recordset(NULL::{meta.db_table}, %s) AS given WHERE stored.id = given.id",
                [values],
            )
