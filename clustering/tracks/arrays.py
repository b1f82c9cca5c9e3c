"""Many tracks held as one array of samples, and the stored form of that array."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

# Seconds since 1970 UTC, degrees, metres, m/s and degrees from north. NaN is a missing value.
SAMPLE = np.dtype(
    [
        ("time", "<f8"),
        ("lat", "<f8"),
        ("lon", "<f8"),
        ("altitude", "<f4"),
        ("speed", "<f4"),
        ("heading", "<f4"),
    ]
)
SAMPLES_VERSION = 1
DAY_S = 86_400


def encode_samples(samples: Array) -> bytes:
    return bytes([SAMPLES_VERSION]) + samples.tobytes()


def decode_samples(stored: bytes | memoryview) -> Array:
    if stored[0] != SAMPLES_VERSION:
        raise ValueError(f"Samples are stored in format {stored[0]}, which needs a newer Trajsite.")
    return np.frombuffer(stored, SAMPLE, offset=1)


def as_datetime(seconds: float) -> datetime | None:
    return None if np.isnan(seconds) else datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)


def picked(records: Array, rows: Array | slice) -> Array:
    """`records[rows]`, as whole rows of bytes. Field by field, NumPy takes five times as long."""
    return (
        records.view(f"V{records.itemsize}")[rows].view(records.dtype)
        if records.dtype.names
        else records[rows]
    )


def rows_of(wanted: Array | list[int], keys: Array) -> Array:
    """Where each wanted key is among the keys. Raises KeyError for one that is not there."""
    order = np.argsort(keys)
    places = np.searchsorted(keys, wanted, sorter=order)
    if (places == len(keys)).any() or (keys[order[places]] != wanted).any():
        raise KeyError(np.setdiff1d(wanted, keys)[0])
    rows: Array = order[places]
    return rows


@dataclass(frozen=True)
class Tracks:
    """Track `i` is `samples[offsets[i]:offsets[i + 1]]`: one position or more, in travel order.

    Latitude and longitude are always valid, and the times that are present never decrease.
    """

    samples: Array
    offsets: Array
    object_ids: list[str]
    attributes: list[dict[str, str]]
    # The seconds for which each object was seen to stay where its track ended, if that is known.
    rests: Array | None = None

    @classmethod
    def from_parts(
        cls,
        parts: Sequence[Array],
        object_ids: Sequence[str],
        attributes: Sequence[dict[str, str]] | None = None,
        rests: Array | None = None,
    ) -> Self:
        offsets = np.cumsum([0, *map(len, parts)], dtype=np.int64)
        # Joining the bytes is many times faster than concatenating structured arrays.
        samples = np.frombuffer(bytearray().join(np.ascontiguousarray(part).data for part in parts), SAMPLE)
        return cls(samples, offsets, list(object_ids), list(attributes or [{} for _ in parts]), rests)

    def __len__(self) -> int:
        return len(self.object_ids)

    def __getitem__(self, index: int) -> Array:
        index = range(len(self))[index]
        return self.samples[self.offsets[index] : self.offsets[index + 1]]

    def take(self, indices: Sequence[int] | Array) -> Self:
        """By their indices, or by a mask."""
        given = np.asarray(indices)
        rows = np.flatnonzero(given) if given.dtype == bool else given.astype(int)
        starts, ends = self.offsets[:-1][rows], self.offsets[1:][rows]
        offsets = np.r_[0, np.cumsum(ends - starts)]
        return type(self)(
            self.samples.take(np.repeat(starts - offsets[:-1], ends - starts) + np.arange(offsets[-1])),
            offsets,
            [self.object_ids[i] for i in rows.tolist()],
            [self.attributes[i] for i in rows.tolist()],
            None if self.rests is None else self.rests[rows],
        )

    def lines(self) -> list[Array]:
        """Each track's longitudes and latitudes (n, 2)."""
        return np.split(np.column_stack([self.samples["lon"], self.samples["lat"]]), self.offsets[1:-1])

    def fingerprints(self) -> list[str]:
        """A digest of each track's samples: equal for equal tracks, whatever their ids."""
        data, edges = self.samples.view(np.uint8).data, (SAMPLE.itemsize * self.offsets).tolist()
        return [hashlib.sha256(data[start:end]).hexdigest()[:32] for start, end in pairwise(edges)]

    def time_spans(self) -> tuple[Array, Array]:
        """Each track's first and last time; NaN where it has none."""
        time, starts = self.samples["time"], self.offsets[:-1]
        return np.fmin.reduceat(time, starts), np.fmax.reduceat(time, starts)
