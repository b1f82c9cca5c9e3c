"""Raw positions: every row of an upload as it was read, before any cleaning.

for key, part in positions.by_object():
    store(upload, key, part.encode())
...
build_tracks([Positions.decode(stored) for stored in parts_of_some_objects], options)
"""

import json
import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, NamedTuple, Self

import numpy as np

from clustering.tracks.arrays import SAMPLE, Array
from clustering.tracks.buffers import GrowingArray, gather

POSITIONS_VERSION = 2
# What the key of an object with no real id starts with.
LOCAL = "#"
# Sorting so many rows at a time takes little memory beside the rows' own.
SORTED_AT_ONCE = 1_000_000
_HEADER = struct.Struct("<BQQ")  # version, rows, bytes of labels
_COLUMN_TYPES: tuple[np.dtype[Any], ...] = (SAMPLE, np.dtype("<u4"), np.dtype("u1"), np.dtype("<u4"))


class Label(NamedTuple):
    """The text of a row. Most rows share theirs with many others."""

    file: str
    # What makes rows one object: its id, or a digest of its positions where the file gives it no real id.
    key: str
    object_id: str
    trip: str = ""
    attributes: tuple[tuple[str, str], ...] = ()
    unreadable: str = ""
    # The digest that an object with no real id was read with, once it has a stored object's key. Not in version 1.
    own_key: str = ""

    @property
    def is_local(self) -> bool:
        return self.key.startswith(LOCAL) and self.key != self.object_id


@dataclass(frozen=True)
class Positions:
    """Rows in file order. A row that could not be used stays here too, with a `Reason` in `faults`."""

    samples: Array
    lines: Array
    faults: Array
    label_of: Array
    labels: list[Label]

    def __len__(self) -> int:
        return len(self.samples)

    @classmethod
    def join(cls, parts: Iterable[Self]) -> Self:
        """The parts end to end. Each is let go once copied, so a generator never needs twice the memory."""
        parts = iter(parts)
        head = list(islice(parts, 2))
        if len(head) == 1:
            return head[0]
        buffers = [GrowingArray(dtype) for dtype in _COLUMN_TYPES]
        labels: list[Label] = []
        for part in chain((head.pop(0) for _ in range(len(head))), parts):
            columns = (part.samples, part.lines, part.faults, part.label_of + np.uint32(len(labels)))
            for buffer, column in zip(buffers, columns, strict=True):
                buffer.append(column)
            labels += part.labels
        samples, lines, faults, label_of = (buffer.finish() for buffer in buffers)
        return cls(samples, lines, faults, label_of, labels)

    def take(self, rows: Array) -> Self:
        used, label_of = np.unique(self.label_of[rows], return_inverse=True)
        labels = [self.labels[i] for i in used.tolist()]
        return type(self)(
            gather(self.samples, rows), self.lines[rows], self.faults[rows], label_of.astype("<u4"), labels
        )

    def rows_by_object(self) -> tuple[list[str], Array, Array]:
        """(keys, rows, offsets): object `keys[i]` has `rows[offsets[i]:offsets[i + 1]]`, in file order."""
        keys = sorted({label.key for label in self.labels}, key=lambda key: (len(key), key))
        numbers = {key: number for number, key in enumerate(keys)}
        # NumPy sorts the narrowest integers by radix, several times faster.
        of_label = np.array([numbers[label.key] for label in self.labels], np.min_scalar_type(len(keys)))
        starts = range(0, len(self), SORTED_AT_ONCE)
        blocks = [of_label[self.label_of[start : start + SORTED_AT_ONCE]] for start in starts]
        sizes = sum((np.bincount(block, minlength=len(keys)) for block in blocks), np.zeros(len(keys), int))
        offsets = np.concatenate([[0], sizes.cumsum()])
        rows, free = np.empty(len(self), np.uint32), offsets[:-1].copy()
        for start, block in zip(starts, blocks, strict=True):
            counts = np.bincount(block, minlength=len(keys))
            places = np.repeat(free - (counts.cumsum() - counts), counts) + np.arange(len(block))
            rows[places] = start + block.argsort(kind="stable")
            free += counts
        return keys, rows, offsets

    def rows_of_objects(self) -> dict[str, Array]:
        """For each object that has any. Rows that name no object come under the key ""."""
        keys, rows, offsets = self.rows_by_object()
        spans = zip(keys, offsets[:-1], offsets[1:], strict=True)
        return {key: rows[start:end] for key, start, end in spans if end > start}

    def by_object(self) -> Iterator[tuple[str, Self]]:
        return ((key, self.take(rows)) for key, rows in self.rows_of_objects().items())

    def encode(self) -> bytes:
        labels = json.dumps(self.labels).encode()
        columns = (self.samples, self.lines, self.faults, self.label_of)
        header = _HEADER.pack(POSITIONS_VERSION, len(self), len(labels))
        return b"".join([header, labels, *(column.tobytes() for column in columns)])

    @classmethod
    def decode(cls, stored: bytes | memoryview) -> Self:
        version, rows, label_bytes = _HEADER.unpack_from(stored)
        if version > POSITIONS_VERSION:
            raise ValueError(f"Positions are stored in format {version}, which needs a newer Trajsite.")
        offset = _HEADER.size + label_bytes
        labels = [
            Label(file, key, object_id, trip, tuple(map(tuple, attributes)), *rest)
            for file, key, object_id, trip, attributes, *rest in json.loads(
                bytes(stored[_HEADER.size : offset])
            )
        ]
        columns = []
        for dtype in _COLUMN_TYPES:
            columns.append(np.frombuffer(stored, dtype, rows, offset))
            offset += rows * dtype.itemsize
        samples, lines, faults, label_of = columns
        return cls(samples, lines, faults, label_of, labels)
