"""Making a backup while the site runs, without holding up anyone's work."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import ZipFile

from django.conf import settings
from django.core.files.storage import default_storage
from django.db import connection, transaction
from django.db.models import AutoField, Model
from django.utils import timezone
from psycopg import sql

from clustering.errors import InputError
from clustering.management.backups.archive import (
    BACKUP_VERSION,
    CHUNK_BYTES,
    MANIFEST,
    Manifest,
    Table,
    file_member,
    new_archive,
)
from clustering.management.backups.schema import Schema, applied_migrations, listed

MOST_ROUNDS = 200


def back_up(path: Path) -> list[str]:
    """Writes the backup, and returns the names of any files that the storage has lost.

    Files have no snapshot, but none is ever rewritten. So they are copied first, in rounds, until a snapshot of
    the database refers only to files that have been copied. That snapshot is the backup.
    """
    schema = Schema(applied_migrations(), "The database")
    if not schema.migrations:
        raise InputError("The database is empty, so there is nothing to back up.")
    is_copied: dict[str, bool] = {}
    with new_archive(path) as archive:
        for _ in range(MOST_ROUNDS):
            with _snapshot(schema):
                files = sorted(schema.stored_files())
                if not (new := [name for name in files if name not in is_copied]):
                    _write_database(archive, schema, [name for name in files if is_copied[name]])
                    return [name for name in files if not is_copied[name]]
            is_copied |= {name: _write_file(archive, name) for name in new}
        raise InputError("The site's files kept changing. Try again when fewer jobs are running.")


@contextmanager
def _snapshot(schema: Schema) -> Iterator[None]:
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        # This lock blocks only migrations.
        cursor.execute(sql.SQL("LOCK {} IN ACCESS SHARE MODE").format(schema.tables).as_string())
        if applied_migrations() != schema.migrations:
            raise InputError("The database is being migrated. Try again when that has finished.")
        yield


def _write_file(archive: ZipFile, name: str) -> bool:
    member = file_member(name)
    try:
        with default_storage.open(name) as stored, archive.open(member, "w", force_zip64=True) as copy:
            shutil.copyfileobj(stored, copy, CHUNK_BYTES)
    except Exception:  # each storage has its own error for a file that has gone
        if default_storage.exists(name):
            raise
        return False
    return True


def _write_database(archive: ZipFile, schema: Schema, files: list[str]) -> None:
    manifest = Manifest(
        format="trajsite-backup",
        version=BACKUP_VERSION,
        made_at=timezone.now(),
        secret_key=settings.SECRET_KEY,
        migrations=schema.migrations,
        tables=[_write_table(archive, model) for model in schema.models],
        files=files,
    )
    archive.writestr(MANIFEST, manifest.model_dump_json())


def _write_table(archive: ZipFile, model: type[Model]) -> Table:
    fields = [field for field in model._meta.local_concrete_fields if not field.generated]
    table = Table(name=model._meta.db_table, columns=[str(field.column) for field in fields], counters={})
    statement = sql.SQL("COPY {} ({}) TO STDOUT (FORMAT BINARY)")
    with connection.wrap_database_errors, connection.cursor() as cursor:
        with (
            cursor.copy(statement.format(sql.Identifier(table.name), listed(table.columns))) as rows,
            archive.open(table.member, "w", force_zip64=True) as member,
        ):
            member.writelines(rows)
        for field in fields:
            if isinstance(field, AutoField):
                query = "SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, %s))"
                cursor.execute(query, [table.name, field.column])
                if last := cursor.fetchone()[0]:
                    table.counters[str(field.column)] = last
    return table
