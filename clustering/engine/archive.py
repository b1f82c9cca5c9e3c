"""The stored form of models, features and stage outputs: a versioned .npz, never a pickle."""

import io
import json
from typing import IO, Any, TypeAlias

import numpy as np

from clustering.errors import InputError
from clustering.tracks.arrays import Array

Arrays: TypeAlias = dict[str, Array]

ARCHIVE_VERSION = 2
STRUCTURE = "structure"


def write_arrays(file: IO[bytes], arrays: Arrays) -> None:
    np.savez(file, allow_pickle=False, version=ARCHIVE_VERSION, **arrays)


def read_arrays(file: IO[bytes]) -> Arrays:
    with np.load(file, allow_pickle=False) as archive:
        arrays = dict(archive)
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
