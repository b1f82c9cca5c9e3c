"""Building tracks from raw positions a batch of objects at a time, so that memory does not grow with a dataset."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO, NamedTuple, Self
from uuid import UUID

import msgpack
import numpy as np
from django.db.models.functions import Length

from clustering.models import Dataset, RawPositions, Upload
from clustering.services.imports.track_store import TrackRow, track_rows
from clustering.tracks.cleaning.building import build_tracks
from clustering.tracks.cleaning.habits import Habits
from clustering.tracks.cleaning.learning import habits_of, learn_habits
from clustering.tracks.cleaning.options import CleaningOptions
from clustering.tracks.cleaning.report import ImportReport
from clustering.tracks.positions import Positions

BATCH_ROWS = 300_000
BATCH_OBJECTS = 5000


class Part(NamedTuple):
    """One object's rows in one upload. `pk` is None until they are stored."""

    upload_id: UUID
    key: str
    positions: Positions
    pk: int | None = None


@dataclass(frozen=True)
class PendingRows:
    """What to store for some objects."""

    keys: list[str]
    tracks: list[TrackRow]
    # The key, positions and reasons of each object of the upload that was read.
    new_parts: list[tuple[str, bytes, bytes]]
    # Recomputed reasons, by the primary key of the stored `RawPositions`.
    new_reasons: dict[int, bytes]

    def write(self, file: IO[bytes]) -> None:
        msgpack.pack([self.keys, self.tracks, self.new_parts, self.new_reasons], file, datetime=True)

    @classmethod
    def read_all(cls, file: IO[bytes]) -> Iterator[Self]:
        file.seek(0)
        # To msgpack, these mean times as datetimes, and its largest buffer in place of 100 MB.
        unpacker = msgpack.Unpacker(file, timestamp=3, max_buffer_size=0, strict_map_key=False)
        for keys, tracks, parts, reasons in unpacker:
            rows = [TrackRow._make([*row[:-1], tuple(row[-1])]) for row in tracks]
            yield cls(keys, rows, list(map(tuple, parts)), reasons)


class TrackRebuild:
    """Works out what a change does to a dataset's tracks and reports. It stores nothing.

    `upload` is being read anew, as `positions`, or being removed, in which case there are none.
    """

    def __init__(
        self, dataset: Dataset, upload: Upload | None, positions: Positions, *, everything: bool
    ) -> None:
        self.upload, self.positions, self.everything = upload, positions, everything
        uploads, self.habits = dataset.uploads.all(), dataset.settled_habits()
        # The habits that this change has learned, by upload.
        self.learned: dict[UUID, Habits] = {}
        self.ranks = {pk: rank for rank, pk in enumerate(uploads.values_list("pk", flat=True))}
        self.new_rows = positions.rows_of_objects()
        all_stored = RawPositions.objects.filter(upload__in=uploads)
        self.stored = all_stored.exclude(upload=upload) if upload else all_stored
        sizes = list(all_stored.values_list("upload", "object_key", Length("reasons")))
        own = {key for owner, key, _ in sizes if upload and owner == upload.pk}
        touched = own | self.new_rows.keys()
        # Another upload's duplicates may now be kept, so its report has to be counted again, in full.
        self.recounted = {owner for owner, key, _ in sizes if everything or (own and key in touched)}
        touched |= {key for owner, key, _ in sizes if owner in self.recounted}
        self.sizes = Counter({key: len(found) for key, found in self.new_rows.items()})
        for _, key, size in sizes:
            if key in touched:
                self.sizes[key] += size
        self.reports: defaultdict[UUID, ImportReport] = defaultdict(ImportReport)
        self.track_count = 0

    def batches(self, cleaning: CleaningOptions, progress: Callable[[float], None]) -> Iterator[PendingRows]:
        self._learn(cleaning)
        keys: list[str] = []
        rows, done, total = 0, 0, self.sizes.total()
        for key, size in self.sizes.items():
            keys.append(key)
            rows += size
            if rows >= BATCH_ROWS or len(keys) == BATCH_OBJECTS or done + rows == total:
                yield self._build(keys, cleaning)
                keys, rows, done = [], 0, done + rows
                progress(done / total)

    def _learn(self, cleaning: CleaningOptions) -> None:
        """A new upload learns only for its own positions, so the trips before them stay as they were cut."""
        if self.everything:
            habits = learn_habits(
                self.sizes, lambda keys: [part.positions for part in self._parts(keys)], cleaning
            )
            self.learned = dict.fromkeys(self.ranks, habits)
        elif self.upload and self.new_rows:
            others = [habits for key, habits in self.habits.items() if key != self.upload.pk]
            self.learned = {self.upload.pk: habits_of([self.positions], cleaning, others)}
        self.habits |= self.learned

    def _parts(self, keys: list[str]) -> list[Part]:
        stored = self.stored.filter(object_key__in=keys).values_list(
            "upload", "object_key", "positions", "pk"
        )
        parts = [Part(owner, key, Positions.decode(encoded), pk) for owner, key, encoded, pk in stored]
        if self.upload and (read := [key for key in keys if key in self.new_rows]):
            together = self.positions.take(np.concatenate([self.new_rows[key] for key in read]))
            parts += [Part(self.upload.pk, key, own) for key, own in together.by_object()]
        return sorted(parts, key=lambda part: self.ranks[part.upload_id])

    def _build(self, keys: list[str], cleaning: CleaningOptions) -> PendingRows:
        if not (parts := self._parts(keys)):
            return PendingRows(keys, [], [], {})
        built = build_tracks(
            [part.positions for part in parts], cleaning, [self.habits[part.upload_id] for part in parts]
        )
        upload_ids = [sorted({str(parts[source].upload_id) for source in used}) for used in built.sources]
        batch = PendingRows(keys, track_rows(built.tracks, built.keys, upload_ids), [], {})
        self.track_count += len(batch.tracks)
        counted = defaultdict(list)
        all_reasons = np.split(built.reasons, np.cumsum([len(part.positions) for part in parts])[:-1])
        for source, (part, reasons) in enumerate(zip(parts, all_reasons, strict=True)):
            if part.pk is None:
                batch.new_parts.append((part.key, part.positions.encode(), reasons.tobytes()))
            elif part.upload_id in self.recounted:
                batch.new_reasons[part.pk] = reasons.tobytes()
            else:
                continue
            counted[part.upload_id].append(source)
        for owner, sources in counted.items():
            self.reports[owner] = ImportReport.total([self.reports[owner], built.report(sources)])
        return batch
