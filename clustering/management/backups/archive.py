"""A backup's file: a zip of each table in PostgreSQL's binary COPY format, the stored files, and a manifest."""

import os
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Literal
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from pydantic import BaseModel, ValidationError

from clustering.errors import InputError

BACKUP_VERSION = 1
MANIFEST = "manifest.json"
CHUNK_BYTES = 1 << 20


class Table(BaseModel):
    name: str
    columns: list[str]
    # The last value that each column's sequence gave, so that no id of a deleted row is used again.
    counters: dict[str, int]

    @property
    def member(self) -> str:
        return f"tables/{self.name}"


class Label(BaseModel):
    """The part of the manifest that no later version may change."""

    format: Literal["trajsite-backup"]
    version: int


class Manifest(Label):
    made_at: datetime
    secret_key: str
    migrations: set[tuple[str, str]]
    tables: list[Table]
    # Names in the storage. The zip may also hold files that were deleted while it was being written.
    files: list[str]


def file_member(name: str) -> str:
    return f"files/{name}"


@contextmanager
def new_archive(path: Path) -> Iterator[ZipFile]:
    """Writes a zip that only its owner can read. It is renamed to `path` once it is complete and synced to disk."""
    handle, draft = tempfile.mkstemp(prefix=f".{path.name}.", suffix=".part", dir=path.parent)
    try:
        with os.fdopen(handle, "wb") as file:
            with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
                yield archive
            file.flush()
            os.fsync(handle)
        Path(draft).rename(path)
    finally:
        Path(draft).unlink(missing_ok=True)


@contextmanager
def opened_archive(path: Path) -> Iterator[tuple[ZipFile, Manifest]]:
    """Raises an InputError for a damaged archive, on opening or when a member read in the block fails its checksum."""
    damaged = InputError(
        f"{path} is damaged or cut short, or is not a Trajsite backup. Nothing was restored."
    )
    try:
        with ZipFile(path) as archive:
            members = set(archive.namelist())
            if MANIFEST not in members:
                raise damaged
            text = archive.read(MANIFEST)
            if (version := Label.model_validate_json(text).version) != BACKUP_VERSION:
                raise InputError(f"{path} is in format {version}, which needs a newer Trajsite.")
            manifest = Manifest.model_validate_json(text)
            if not members >= {
                *map(file_member, manifest.files),
                *(table.member for table in manifest.tables),
            }:
                raise damaged
            yield archive, manifest
    except (BadZipFile, EOFError, NotImplementedError, ValidationError, zlib.error):
        raise damaged from None
