"""What a dataset holds of some objects around the times that a change touches. Older history is never loaded."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np

from clustering.models import RawPositions
from clustering.storage.bulk_rows import binary_query
from clustering.tracks.arrays import Array
from clustering.tracks.cleaning.periods import ALWAYS, NEVER, Period, chains, union
from clustering.tracks.positions import LOCAL, Positions

# On each side, the rules see an object's nearest upload, and up to this many while they have fewer than so many rows.
CONTEXT_UPLOADS, CONTEXT_ROWS = 4, 200
# What `stored_part` takes.
PART_FIELDS = ("object_key", "upload", "positions", "pk", "reasons")

_WANTED = (
    "FROM unnest(%(keys)s::text[], %(since)s::float8[], %(until)s::float8[]) AS wanted(key, since, until)"
)
_OWN = "dataset_id = %(dataset)s AND object_key = wanted.key"
_NEIGHBOURS = f"""
    SELECT wanted.key, found.* {_WANTED}, LATERAL (
        (SELECT true, since, length(reasons) FROM clustering_rawpositions
         WHERE {_OWN} AND until < wanted.since AND since <= until ORDER BY until DESC LIMIT {CONTEXT_UPLOADS})
        UNION ALL
        (SELECT false, until, length(reasons) FROM clustering_rawpositions
         WHERE {_OWN} AND until > wanted.until AND since > wanted.until ORDER BY until LIMIT {CONTEXT_UPLOADS})
    ) AS found
"""
# OFFSET 0 keeps the planner to one look-up an object, whatever its statistics say.
_PARTS = f"""
    SELECT wanted.key, found.* {_WANTED}, LATERAL (
        SELECT upload_id, positions, id, reasons FROM clustering_rawpositions
        WHERE {_OWN} AND until >= wanted.since AND since <= wanted.until OFFSET 0
    ) AS found
"""
_LOCAL_PERIODS = f"""
    SELECT id, since, until FROM clustering_rawpositions
    WHERE dataset_id = %s AND object_key LIKE '{LOCAL}%%' AND until >= %s AND until < 'infinity' AND since <= %s
"""
_TRACK = f"""SELECT id, extract(epoch FROM started_at)::float8, extract(epoch FROM ended_at)::float8,
    retired_at IS NULL, upload_ids, attributes FROM clustering_track WHERE {_OWN} AND whole_id IS NULL"""
_TRACKS = f"""
    SELECT wanted.key, found.* {_WANTED}, LATERAL (
        {_TRACK} AND ended_at >= to_timestamp(wanted.since) AND started_at <= to_timestamp(wanted.until)
        UNION ALL {_TRACK} AND ended_at IS NULL
    ) AS found
"""


class Part(NamedTuple):
    """One object's rows in one upload. Those that are being read have no `reasons` yet."""

    upload_id: UUID
    key: str
    positions: Positions
    pk: int | None = None
    reasons: Array | None = None
    # Of those that are to be stored, which have no `pk`.
    period: Period = NEVER


class StoredTrack(NamedTuple):
    pk: int
    period: Period
    is_current: bool
    upload_ids: list[str]
    attributes: dict[str, str]


@dataclass
class Surroundings:
    # The period in which trips may change: the change's own, and that of the trip on either side.
    open_period: Period
    parts: list[Part] = field(default_factory=list)
    tracks: list[StoredTrack] = field(default_factory=list)


def surroundings_of(dataset_id: UUID, changed: Mapping[str, Period]) -> dict[str, Surroundings]:
    """By object. Every stored row and track within an object's open period is there."""
    found = {key: Surroundings(period) for key, period in changed.items()}
    seen = _with_context(dataset_id, {key: period for key, period in changed.items() if period != NEVER})
    wanted = dict(seen)
    while wanted:
        for key in wanted:
            found[key].tracks = []
        for key, pk, since, until, *rest in _query(_TRACKS, dataset_id, wanted):
            found[key].tracks.append(StoredTrack(pk, ALWAYS if since is None else (since, until), *rest))
        for key in wanted:
            found[key].open_period = _open_period(changed[key], seen[key], found[key].tracks)
        # A trip that began before the context widens it, and may overlap another one there.
        wanted = {
            key: wider for key in wanted if (wider := union(seen[key], found[key].open_period)) != seen[key]
        }
        seen |= wanted
    for part in parts_during(dataset_id, seen):
        found[part.key].parts.append(part)
    return found


def parts_during(dataset_id: UUID, periods: Mapping[str, Period]) -> list[Part]:
    """Those of some objects that reach into each one's period."""
    return [stored_part(*row) for row in _query(_PARTS, dataset_id, periods)] if periods else []


def local_parts_during(dataset_id: UUID, periods: Sequence[Period]) -> list[Part]:
    """Those with times, of any object with no real id, that reach into one of the periods."""
    if not periods:
        return []
    starts, ends = chains(periods)[1].T
    near = binary_query(_LOCAL_PERIODS, [dataset_id, *union(*periods)])
    keys = [pk for pk, since, until in near if starts.searchsorted(until, "right") > ends.searchsorted(since)]
    return [stored_part(*row) for row in RawPositions.objects.filter(pk__in=keys).values_list(*PART_FIELDS)]


def stored_part(key: str, upload_id: UUID, positions: bytes, pk: int, reasons: bytes) -> Part:
    return Part(upload_id, key, Positions.decode(positions), pk, np.frombuffer(reasons, np.uint8))


def _with_context(dataset_id: UUID, changed: Mapping[str, Period]) -> dict[str, Period]:
    sides = defaultdict(list)
    for key, is_before, edge, rows in _query(_NEIGHBOURS, dataset_id, changed):
        sides[key, is_before].append((edge, rows))
    widened = dict(changed)
    for (key, is_before), neighbours in sides.items():
        seen = 0
        for edge, rows in sorted(neighbours, reverse=is_before):
            if seen < CONTEXT_ROWS:
                widened[key], seen = union(widened[key], (edge, edge)), seen + rows
    return widened


def _open_period(changed: Period, seen: Period, tracks: list[StoredTrack]) -> Period:
    if not (current := [track.period for track in tracks if track.is_current]):
        return seen
    periods = chains(current)[1]
    before, after = periods[periods[:, 0] <= changed[0], 0], periods[periods[:, 1] >= changed[1], 1]
    return float(before[-1]) if len(before) else seen[0], float(after[0]) if len(after) else seen[1]


def _query(statement: str, dataset_id: UUID, periods: Mapping[str, Period]) -> list[tuple[Any, ...]]:
    since, until = ([period[side] for period in periods.values()] for side in (0, 1))
    return binary_query(
        statement, {"dataset": dataset_id, "keys": list(periods), "since": since, "until": until}
    )
