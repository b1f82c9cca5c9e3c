"""Building tracks from raw positions a batch of objects at a time, so that memory does not grow with a dataset."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import TypeVar
from uuid import UUID

import numpy as np
from django.db.models.functions import Length

from clustering.models import Dataset, RawPositions
from clustering.services.imports.pending_rows import PendingRows
from clustering.services.imports.regrouping import regrouped
from clustering.services.imports.splicing import Splice, is_freed, refreshed_attributes
from clustering.services.imports.stored_keys import in_stored_spellings, plain_key
from clustering.services.imports.surroundings import (
    PART_FIELDS,
    Part,
    Surroundings,
    stored_part,
    surroundings_of,
)
from clustering.services.imports.track_store import track_rows
from clustering.tracks.arrays import Array, Tracks
from clustering.tracks.cleaning.building import BuiltTracks, build_tracks
from clustering.tracks.cleaning.habits import Habits
from clustering.tracks.cleaning.learning import habits_of, learn_habits
from clustering.tracks.cleaning.options import CleaningOptions
from clustering.tracks.cleaning.periods import (
    ALWAYS,
    NEVER,
    Period,
    overlap,
    periods_of_objects,
    union,
)
from clustering.tracks.cleaning.report import ImportReport
from clustering.tracks.positions import Positions
from clustering.tracks.reasons import Reason

BATCH_ROWS = 300_000
BATCH_OBJECTS = 5000
# A new upload takes its terminals from so many of the latest ones.
RECENT_UPLOADS = 30
Key = TypeVar("Key")


@dataclass
class RebuiltBatch:
    built: BuiltTracks
    # The sources that it was built from.
    parts: list[Part]
    # The mask of the built tracks that the dataset is to have.
    taken: Array
    replaced: list[int] = field(default_factory=list)
    # For each part.
    reasons: list[Array] = field(default_factory=list)
    attributes: dict[int, dict[str, str]] = field(default_factory=dict)

    @property
    def tracks(self) -> Tracks:
        return self.built.tracks if self.taken.all() else self.built.tracks.take(self.taken)

    def upload_ids(self, track: int) -> list[str]:
        return sorted({str(self.parts[source].upload_id) for source in self.built.sources[track]})

    def pending(self) -> PendingRows:
        taken, parts = np.flatnonzero(self.taken).tolist(), list(zip(self.parts, self.reasons, strict=True))
        return PendingRows(
            track_rows(self.tracks, [self.built.keys[i] for i in taken], [*map(self.upload_ids, taken)]),
            self.replaced,
            [
                (
                    part.upload_id,
                    part.key,
                    plain_key(part.key),
                    part.positions.encode(),
                    own.tobytes(),
                    *part.period,
                )
                for part, own in parts
                if not part.pk
            ],
            {part.pk: own.tobytes() for part, own in parts if part.pk and (own != part.reasons).any()},
            self.attributes,
        )


class TrackRebuild:
    """Works out what a change does to a dataset's tracks and reports. It stores nothing.

    `upload_id` is being read anew, as `positions`, or being removed, in which case there are none. With
    `everything`, all tracks are built afresh.
    """

    def __init__(
        self,
        dataset: Dataset,
        cleaning: CleaningOptions,
        upload_id: UUID | None,
        positions: Positions,
        *,
        everything: bool = False,
    ) -> None:
        self.dataset, self.cleaning, self.upload_id, self.everything = (
            dataset,
            cleaning,
            upload_id,
            everything,
        )
        self.ranks = {pk: rank for rank, pk in enumerate(dataset.uploads.values_list("pk", flat=True))}
        stored = RawPositions.objects.filter(dataset=dataset)
        self.own, self.others = (
            RawPositions.objects.filter(upload=upload_id),
            stored.exclude(upload=upload_id),
        )
        self.regrouping = regrouped(
            dataset.pk, upload_id, in_stored_spellings(positions, dataset.pk), self.ranks
        )
        self.positions = self.regrouping.positions
        # For each object that merges or parts, the first key of its family. Those are built again whole.
        self.kin = {key: family[0] for family in self.regrouping.families for key in family}
        self.new_rows = self.positions.rows_of_objects()
        self.sizes = Counter({key: len(rows) for key, rows in self.new_rows.items()})
        # With as-is an object's track is its whole history, so that has to be built again.
        self.is_whole = everything or cleaning.as_is
        for key, size in (stored if everything else self.own).values_list("object_key", Length("reasons")):
            self.sizes[key] += 0 if key in self.kin else size
        for part in self.regrouping.after:
            self.sizes[part.key] += len(part.positions)
        self.habits: dict[UUID, Habits] = {}
        # By upload, the habits that this change has learned, and the reports that it has counted or changed.
        self.learned: dict[UUID, Habits] = {}
        self.reports: dict[UUID, ImportReport] = {}
        self.taken_count = self.replaced_count = 0

    def batches(self, progress: Callable[[float], None] = lambda share: None) -> Iterator[RebuiltBatch]:
        self._learn()
        weights = self.sizes.copy()
        if self.is_whole and not self.everything:
            history = self.others.filter(object_key__in=self.sizes.keys() - self.kin)
            for key, size in history.values_list("object_key", Length("reasons")):
                weights[key] += size
        keys: list[str] = []
        rows, done, total = 0, 0, weights.total()
        for together in chain(self.regrouping.families, ([key] for key in self.sizes if key not in self.kin)):
            keys += together
            rows += sum(weights[key] for key in together)
            if rows >= BATCH_ROWS or len(keys) >= BATCH_OBJECTS or done + rows == total:
                yield self._build(keys)
                keys, rows, done = [], 0, done + rows
                progress(done / total)

    def _learn(self) -> None:
        """A new upload learns only for its own positions, so the trips before them stay as they were cut."""
        if self.everything:

            def load(keys: list[str]) -> list[Positions]:
                stored = self.others.filter(object_key__in=keys).values_list(*PART_FIELDS)
                parts = [stored_part(*row) for row in stored] + self._new_parts(keys)
                return [part.positions for part in self._sources(keys, parts)]

            self.learned = dict.fromkeys(self.ranks, learn_habits(self.sizes, load, self.cleaning))
        elif self.upload_id and self.new_rows:
            others = self.dataset.uploads.filter(imported=True).exclude(pk=self.upload_id).reverse()
            # An animal keeps its home however long ago it was last heard.
            if not others.filter(habits__has_key="ranges").exists():
                others = others[:RECENT_UPLOADS]
            earlier = [Habits(**habits) for habits in others.values_list("habits", flat=True)][::-1]
            self.learned = {self.upload_id: habits_of([self.positions], self.cleaning, earlier)}
        self._follow_regrouping()
        self.habits |= self.learned

    def _follow_regrouping(self) -> None:
        """An upload's habits have each animal's range under its key."""
        moved = self.dataset.uploads.filter(pk__in={part.upload_id for part in self.regrouping.after})
        for pk, stored in (
            moved.exclude(pk__in=self.learned).filter(habits__has_key="ranges").values_list("pk", "habits")
        ):
            habits = Habits(**stored)
            homes = {self.kin[key]: home for key, home in habits.ranges.items() if key in self.kin}
            ranges = {key: homes[family] for key, family in self.kin.items() if family in homes}
            self.learned[pk] = habits.model_copy(update={"ranges": ranges | habits.ranges})

    def _new_parts(self, keys: list[str]) -> list[Part]:
        if not (self.upload_id and (read := [self.new_rows[key] for key in keys if key in self.new_rows])):
            return []
        together = self.positions.take(np.concatenate(read))
        periods = periods_of_objects(together)
        return [Part(self.upload_id, key, own, period=periods[key]) for key, own in together.by_object()]

    def _sources(self, keys: list[str], found: list[Part]) -> list[Part]:
        """Oldest first, what some objects are built from once the change is made. `found` are new or stored parts."""
        wanted = set(keys)
        parts = [
            part
            for part in found
            if not part.pk or (part.upload_id != self.upload_id and part.key not in self.kin)
        ]
        parts += [part for part in self.regrouping.after if part.key in wanted]
        return sorted(parts, key=lambda part: self.ranks[part.upload_id])

    def _build(self, keys: list[str]) -> RebuiltBatch:
        parts = self._new_parts(keys)
        periods = {part.key: part.period for part in parts}
        changed = {
            key: ALWAYS if self.is_whole or key in self.kin else periods.get(key, NEVER) for key in keys
        }
        for key, since, until in self.own.filter(object_key__in=keys).values_list(
            "object_key", "since", "until"
        ):
            changed[key] = union(changed[key], (since, until))
        around = (
            surroundings_of(self.dataset.pk, changed)
            if self.dataset.uploads.filter(imported=True).exists()
            else {}
        )
        around = {key: each for key, each in around.items() if each.parts or each.tracks}
        parts = self._sources(keys, parts + [part for each in around.values() for part in each.parts])
        unseen = self.dataset.uploads.filter(pk__in={part.upload_id for part in parts} - self.habits.keys())
        self.habits |= {pk: Habits(**habits) for pk, habits in unseen.values_list("pk", "habits")}
        built = build_tracks(
            [part.positions for part in parts],
            self.cleaning,
            [self.habits[part.upload_id] for part in parts],
            {key: each.open_period for key, each in around.items()},
        )
        batch = RebuiltBatch(built, parts, np.ones(len(built.keys), bool))
        edges = np.cumsum([0, *(len(part.positions) for part in parts)])
        batch.reasons = np.split(built.reasons, edges[1:])[:-1]
        tracks_of, sources_of = _grouped(built.keys), _grouped([part.key for part in parts])
        spans = np.column_stack(built.tracks.time_spans()) if built.keys else np.empty((0, 2))
        spans[np.isnan(spans[:, 0])] = ALWAYS
        lost: Counter[str] = Counter()
        for key, each in around.items():
            moments = {source: built.moments[edges[source] : edges[source + 1]] for source in sources_of[key]}
            own = {i: tuple(spans[i]) for i in tracks_of[key]}
            lost += self._splice(batch, each, changed[key], own, moments, self.is_whole or key in self.kin)
        self._count(batch, lost, [part for each in around.values() for part in each.parts])
        return batch

    def _splice(
        self,
        batch: RebuiltBatch,
        around: Surroundings,
        changed: Period,
        built: dict[int, Period],
        moments: dict[int, Array],
        is_whole: bool,
    ) -> Counter[str]:
        """For one object, with its tracks and sources by their indices. Counts the replaced tracks by upload."""
        parts, own_id = batch.parts, str(self.upload_id)
        new = next((source for source in moments if parts[source].reasons is None), -1)
        stored = [
            track for track in around.tracks if track.is_current and overlap(track.period, around.open_period)
        ]
        # A migrant's trip goes on until a later file shows that it has long since arrived.
        ends_in_stay = (
            batch.built.trips == "migration" and new >= 0 and (batch.reasons[new] == Reason.STOPPED).any()
        )
        last_heard = max(
            (np.max(each, where=each < changed[0], initial=-np.inf) for each in moments.values()), default=0
        )
        gone = next((part for part in around.parts if part.upload_id == self.upload_id), None)
        freed = np.concatenate(
            [np.empty(0)]
            + [
                own[is_freed(before, batch.reasons[source], own, changed)]
                for source, own in moments.items()
                if gone and (before := parts[source].reasons) is not None
            ]
        )
        is_touched = [
            is_whole or new in batch.built.sources[i] or bool(((freed >= since) & (freed <= until)).any())
            for i, (since, until) in built.items()
        ]
        is_touched += [
            is_whole or own_id in track.upload_ids or bool(ends_in_stay and track.period[1] == last_heard)
            for track in stored
        ]
        splice = Splice.of([*built.values()], [track.period for track in stored], is_touched)
        batch.taken[[*built]] = splice.taken
        for source, own_moments in moments.items():
            reasons, before = batch.reasons[source], parts[source].reasons
            if around.tracks and not is_whole:
                reasons[reasons == Reason.NEVER_MOVED] = Reason.STOPPED
            if before is not None and not is_whole:
                reasons[:] = splice.reasons(before, reasons, own_moments, changed)

        present = [parts[source] for source in moments]
        for track in around.tracks:
            if (gone or new >= 0) and overlap(track.period, changed):
                attributes = refreshed_attributes(track, gone, present)
                batch.attributes |= {track.pk: attributes} if attributes != track.attributes else {}
        replaced = [track for track, goes in zip(stored, splice.replaced, strict=True) if goes]
        batch.replaced += [track.pk for track in replaced]
        return Counter(key for track in replaced for key in track.upload_ids)

    def _count(self, batch: RebuiltBatch, lost: Counter[str], stored: list[Part]) -> None:
        """The report of an upload that is not counted in full changes by what became of its rows and tracks."""
        built, taken = batch.built, np.flatnonzero(batch.taken).tolist()
        self.taken_count, self.replaced_count = (
            self.taken_count + len(taken),
            self.replaced_count + len(batch.replaced),
        )
        gained = Counter(key for track in taken for key in batch.upload_ids(track))
        objects_before = Counter(part.upload_id for part in stored if not np.all(part.reasons))
        for owner, sources in _grouped([part.upload_id for part in batch.parts]).items():
            objects, tracks = sum(not batch.reasons[source].all() for source in sources), gained[str(owner)]
            if self.everything or owner == self.upload_id:
                counted = ImportReport.of(built.positions, built.reasons, built.rows_from(sources))
                report = ImportReport.total([self.reports.get(owner, ImportReport()), counted])
                report.trips = built.trips
            else:
                before = [own for source in sources if (own := batch.parts[source].reasons) is not None]
                objects, tracks = objects - objects_before[owner], tracks - lost[str(owner)]
                reasons = built.reasons.copy()
                reasons[built.rows_from(sources)] = np.concatenate(before)
                if not (tracks or objects) and (reasons == built.reasons).all():
                    continue
                report = (
                    self.reports.get(owner)
                    or self.dataset.uploads.get(pk=owner).import_report
                    or ImportReport()
                )
                report = report.recounted(built.positions, reasons, built.reasons)
            report.objects, report.tracks = max(report.objects + objects, 0), max(report.tracks + tracks, 0)
            self.reports[owner] = report


def _grouped(keys: Sequence[Key]) -> defaultdict[Key, list[int]]:
    indices = defaultdict(list)
    for index, key in enumerate(keys):
        indices[key].append(index)
    return indices
