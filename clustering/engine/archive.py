"""The stored form of models, features and stage outputs: a versioned .npz, never a pickle."""

import io
import json
import math
import mmap
import struct
from typing import IO, Any, TypeAlias
from zipfile import ZipFile

import numpy as np

from clustering.errors import InputError
from clustering.tracks.arrays import Array

Arrays: TypeAlias = dict[str, Array]

ARCHIVE_VERSION = 2
STRUCTURE = "structure"
ZIP_HEADER_BYTES = 30


def write_arrays(file: IO[bytes], arrays: Arrays) -> None:
    np.savez(file, allow_pickle=False, version=ARCHIVE_VERSION, **arrays)


def read_arrays(file: IO[bytes]) -> Arrays:
    with np.load(file, allow_pickle=False) as archive:
        return _checked(dict(archive))


def map_arrays(file: IO[bytes]) -> Arrays:
    """Read-only, and read from the file only as far as they are used. NumPy maps no array that is in an .npz."""
    with ZipFile(file) as archive:
        members = archive.infolist()
    memory, arrays = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), {}
    for member in members:
        # A member's header ends with the lengths of the two fields that follow it.
        header_end = member.header_offset + ZIP_HEADER_BYTES
        file.seek(header_end + sum(struct.unpack_from("<HH", memory, header_end - 4)))
        np.lib.format.read_magic(file)
        shape, is_fortran, dtype = np.lib.format.read_array_header_1_0(file)
        values = np.frombuffer(memory, dtype, math.prod(shape), file.tell())
        arrays[member.filename.removesuffix(".npy")] = values.reshape(shape, order="F" if is_fortran else "C")
    return _checked(arrays)


def _checked(arrays: Arrays) -> Arrays:
    if (version := arrays.pop("version")) > ARCHIVE_VERSION:
        raise InputError(f"This model is stored in format {version}, which needs a newer Trajsite.")
    return arrays


def to_bytes(arrays: Arrays) -> bytes:
    write_arrays(file := io.BytesIO(), arrays)
    return file.getvalue()


def from_bytes(stored: bytes | memoryview) -> Arrays:
    return read_arrays(io.BytesIO(stored))


def flatten(tree: object) -> Arrays:
    """Nested values as the arrays among them, and JSON in which `{"$array": name}` stands for each."""
    arrays: Arrays = {}

    def set_aside(array: Array) -> dict[str, str]:
        arrays[name := str(len(arrays))] = array
        return {"$array": name}

    structure = json.dumps(tree, default=set_aside)
    return arrays | {STRUCTURE: np.array(structure)}


def unflatten(arrays: Arrays) -> Any:
    return json.loads(
        str(arrays[STRUCTURE]), object_hook=lambda node: arrays.get(node.get("$array", ""), node)
    )
