"""Filling an empty installation from a backup: all of it, or nothing."""

import hashlib
import os
from contextlib import ExitStack
from zipfile import ZipFile

from django.core.files import File
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.db import DatabaseError, connection, transaction
from psycopg import sql

from clustering.errors import InputError
from clustering.management.backups.archive import CHUNK_BYTES, Manifest, Table, file_member
from clustering.management.backups.schema import Schema, applied_migrations, listed
from trajsite.local.home import Home


def restore(archive: ZipFile, manifest: Manifest, home: Home) -> None:
    schema = Schema(manifest.migrations, "This backup")
    try:
        with ExitStack() as undo:
            # PostgreSQL rolls back CREATE TABLE too, so a failed restore leaves the database as it was.
            with transaction.atomic():
                demo_files = _clear_unused_site()
                _read_database(archive, manifest, schema)
                for name in manifest.files:
                    _read_file(archive, name, undo)
                # The rows will survive a power cut, so their files have to as well.
                os.sync()
            undo.pop_all()
    except DatabaseError as error:
        raise InputError(f"Nothing was restored, because the database refused: {error}") from error
    home.replace_secret_key(manifest.secret_key)
    for name in demo_files.difference(manifest.files):
        default_storage.delete(name)
    call_command("migrate", verbosity=0, skip_checks=True)


def _clear_unused_site() -> set[str]:
    """Drops the tables of a site that was started but has no account yet, and names its demo's files."""
    present = Schema(applied_migrations(), "The database")
    if not present.migrations:
        return set()
    users, projects = (
        present.apps.get_model("clustering", name)._base_manager for name in ("User", "Project")
    )
    if users.exists() or projects.filter(is_demo=False).exists():
        raise InputError(
            "This installation has accounts or projects, and a restore replaces nothing. "
            "Set TRAJSITE_HOME to a new folder, or DATABASE_URL to a new database."
        )
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT 1 FROM pg_stat_activity "
            "WHERE datname = current_database() AND usename = user AND pid <> pg_backend_pid()"
        )
        if cursor.fetchone():
            raise InputError("The database is in use. Stop the web server, the workers and beat first.")
    files = present.stored_files()
    present.drop()
    return files


def _read_database(archive: ZipFile, manifest: Manifest, schema: Schema) -> None:
    schema.create()
    with connection.cursor() as cursor:
        # A migration may have added rows, which the backup has too.
        connection.check_constraints()
        cursor.execute(sql.SQL("TRUNCATE {}").format(schema.tables).as_string())
        for table in manifest.tables:
            _read_table(archive, table)
        # Without statistics, checking the references could take very slow plans.
        cursor.execute(sql.SQL("ANALYZE {}").format(schema.tables).as_string())
        connection.check_constraints()


def _read_table(archive: ZipFile, table: Table) -> None:
    statement = sql.SQL("COPY {} ({}) FROM STDIN (FORMAT BINARY)")
    with connection.wrap_database_errors, connection.cursor() as cursor:
        with (
            archive.open(table.member) as member,
            cursor.copy(statement.format(sql.Identifier(table.name), listed(table.columns))) as rows,
        ):
            while chunk := member.read(CHUNK_BYTES):
                rows.write(chunk)
        for column, last in table.counters.items():
            cursor.execute("SELECT setval(pg_get_serial_sequence(%s, %s), %s)", [table.name, column, last])


def _read_file(archive: ZipFile, name: str, undo: ExitStack) -> None:
    member = file_member(name)
    with archive.open(member) as content:
        if not default_storage.exists(name):
            undo.callback(default_storage.delete, name)
            file = File(content)
            file.size = archive.getinfo(member).file_size
            default_storage.save(name, file)
            return
        # The file may exist already, if only the database is being moved. It must then be identical.
        with default_storage.open(name) as present:
            if len({hashlib.file_digest(each, "sha256").digest() for each in (present, content)}) > 1:  # type: ignore[arg-type]
                raise InputError(
                    f"The storage has a file {name} that differs from the backup's. Nothing was restored. "
                    "Move that file away, or restore into empty storage."
                )
