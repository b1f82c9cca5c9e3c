"""What a change to a dataset's tracks is going to store. It waits on disk until all of it is known."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any, Self
from uuid import UUID

import msgpack

from clustering.services.imports.track_store import TrackRow


@dataclass(frozen=True)
class PendingRows:
    """For some objects."""

    tracks: list[TrackRow]
    # The primary keys of the tracks that those replace.
    replaced: list[int]
    # The upload, key, plain key, positions, reasons and period of each `RawPositions` to add.
    new_parts: list[tuple[Any, ...]]
    # By the primary keys of stored `RawPositions`, and of tracks that stay.
    new_reasons: dict[int, bytes]
    new_attributes: dict[int, dict[str, str]]

    def write(self, file: IO[bytes]) -> None:
        msgpack.pack(list(vars(self).values()), file, datetime=True, default=str)

    @classmethod
    def read_all(cls, file: IO[bytes]) -> Iterator[Self]:
        file.seek(0)
        # To msgpack, these mean times as datetimes, and its largest buffer in place of 100 MB.
        unpacker = msgpack.Unpacker(file, timestamp=3, max_buffer_size=0, strict_map_key=False)
        for tracks, replaced, parts, reasons, attributes in unpacker:
            rows = [TrackRow._make([*row[:-1], tuple(row[-1])]) for row in tracks]
            yield cls(rows, replaced, [(UUID(upload), *rest) for upload, *rest in parts], reasons, attributes)
