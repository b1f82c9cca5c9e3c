"""Stored files, kept in step with the rows that name them although a storage has no transactions.

A transaction that adds or deletes a file first writes a marker (a "note") under `pending/`, and removes it on
commit. A marker that remains names a file that may be orphaned. Clean-up looks only at those files.
"""

import os
import secrets
import tempfile
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from urllib.parse import quote, unquote

from django.apps import apps
from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import FileSystemStorage, default_storage
from django.db import connection, transaction
from django.db.models.fields.files import FieldFile, FileField

from clustering.engine.archive import Arrays, map_arrays, read_arrays, write_arrays

NOTES = "pending"
REMOTE_FILES_KEPT = 8


def save_file(field: FieldFile, name: str, content: "File[bytes]") -> None:
    """Writes a new file in place of any that the field had. The caller saves the row in the same transaction."""
    discard(field.name)
    path = field.field.generate_filename(field.instance, name)
    _note(path)
    try:
        field.save(name, content, save=False)
        _flush(path)
    except OSError:
        # On a full disk, the part that was written must not keep it full.
        _remove(path)
        raise
    transaction.on_commit(lambda: default_storage.delete(_note_of(path)), robust=True)


def discard(name: str | None) -> None:
    """Deletes a file if this transaction commits."""
    if name:
        # Deleting frees space, so it has to work even when the disk is too full for the marker.
        with suppress(OSError):
            _note(name)
        transaction.on_commit(lambda: _remove(name), robust=True)


def save_arrays(field: FieldFile, name: str, arrays: Arrays) -> None:
    with tempfile.TemporaryFile() as draft:
        write_arrays(draft, arrays)
        # The name is random, because some storages would overwrite the file of the same name that is still in use.
        save_file(field, f"{name}-{secrets.token_hex(6)}.npz", File(draft))


def load_arrays(field: FieldFile) -> Arrays:
    with field.storage.open(str(field.name)) as file:
        return read_arrays(file)


def mapped_arrays(name: str) -> Arrays:
    """For a large file of which little may be needed. The arrays outlast it, if it is deleted."""
    return {**(_mapped if isinstance(default_storage, FileSystemStorage) else _downloaded)(name)}


def _mapped(name: str) -> Arrays:
    with default_storage.open(name) as file:
        return map_arrays(file)


# A remote storage opens a file as a temporary copy. No stored file is ever rewritten, so a copy stays true.
_downloaded = lru_cache(REMOTE_FILES_KEPT)(_mapped)


def remove_leftovers() -> None:
    """Deletes the orphaned files of transactions that rolled back, and of processes that died."""
    for name in map(unquote, _listing(NOTES)[1]):
        with transaction.atomic():
            if _lock_folder("pg_try_advisory_xact_lock", name):
                if not _is_in_use(name):
                    default_storage.delete(name)
                default_storage.delete(_note_of(name))


def remove_folder(folder: str) -> None:
    folders, files = _listing(folder)
    for name in folders:
        remove_folder(f"{folder}/{name}")
    for name in files:
        default_storage.delete(f"{folder}/{name}")
    default_storage.delete(folder)


def _listing(folder: str) -> tuple[list[str], list[str]]:
    try:
        return default_storage.listdir(folder)
    except FileNotFoundError:
        return [], []


def _note_of(name: str) -> str:
    return f"{NOTES}/{quote(name, safe='')}"


def _note(name: str) -> None:
    assert connection.in_atomic_block, "Outside a transaction, the file would be taken for a leftover."
    _lock_folder("pg_advisory_xact_lock_shared", name)
    if not default_storage.exists(_note_of(name)):
        default_storage.save(_note_of(name), ContentFile(b""))


def _lock_folder(function: str, name: str) -> bool:
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {function}(hashtext(%s), hashtext(%s))", [NOTES, name.partition("/")[0]])
        return bool(cursor.fetchone()[0])


def _remove(name: str) -> None:
    default_storage.delete(name)
    default_storage.delete(_note_of(name))


def _is_in_use(name: str) -> bool:
    return any(
        model._base_manager.filter(**{field.name: name}).exists()
        for model in apps.get_models()
        for field in model._meta.fields
        if isinstance(field, FileField)
    )


def _flush(name: str) -> None:
    """A committed row survives a power cut, so its file and the folders that lead to it have to as well."""
    if isinstance(default_storage, FileSystemStorage):
        for part in (name, *Path(name).parents):
            descriptor = os.open(default_storage.path(str(part)), os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
