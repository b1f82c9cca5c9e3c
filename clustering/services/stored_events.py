"""A run's events, with the verdicts that people gave them in any run."""

from collections.abc import Sequence
from datetime import tzinfo
from typing import Any
from uuid import uuid4

import shapely
from django.db.models import BinaryField, Func, Max, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.utils import timezone

from clustering.engine.events import kinds
from clustering.formats.writers.result_rows import EventRow
from clustering.models import Event, Membership, Run
from clustering.models.events import Judgement, Verdict
from clustering.storage.bulk_rows import binary_rows, copy_rows
from clustering.tracks.arrays import as_datetime
from clustering.units import Units

_OWN = {
    "track_id": "int8",
    "kind": "text",
    "start": "timestamptz",
    "end": "timestamptz",
    "score": "float8",
    "amount": "float8",
    "lat": "float8",
    "lon": "float8",
    "stretch": "bytea",
}


def add_events(run: Run, events: Sequence[kinds.Event]) -> None:
    """The caller holds the series' lock. Each event's `track` is a key."""
    lines = shapely.set_srid([shapely.LineString(each.stretch) for each in events], 4326)
    rows = [
        (track, kind.value, as_datetime(start), as_datetime(end), *map(float, figures), line)
        for (track, kind, start, end, *figures, _), line in zip(
            events, shapely.to_wkb(lines, include_srid=True), strict=True
        )
    ]
    _store(run, rows)


def copy_events(source: Run, run: Run) -> None:
    """Regrouping leaves the routes as they are, and so the events."""
    line = Func("stretch", function="ST_AsEWKB", output_field=BinaryField())
    _store(
        run, binary_rows(source.events.filter(track__memberships__run=run).values_list(*[*_OWN][:-1], line))
    )


def _store(run: Run, rows: Sequence[tuple[object, ...]]) -> None:
    columns, same = (
        {"id": "uuid", "created_at": "timestamptz", "run_id": "uuid", "verdict": "text"},
        (timezone.now(), run.pk, ""),
    )
    copy_rows(Event, columns | _OWN, ((uuid4(), *same, *row) for row in rows))
    added = run.events.filter(created_at=same[0])
    dataset = run.series.dataset
    concerned = Q(object_key__in=added.values("track__object_key")) | Q(object_key__in=[*dataset.kin])
    for judgement in dataset.judgements.filter(concerned).order_by("pk"):
        judged_by(judgement, added).update(verdict=judgement.verdict)
    rank_for_review(run.memberships.filter(track__in=added.values("track")))


def judged_by(judgement: Judgement, events: QuerySet[Event]) -> QuerySet[Event]:
    family = judgement.dataset.family_of(judgement.object_key)
    return events.filter(judgement.same(), track__dataset=judgement.dataset_id, track__object_key__in=family)


def rank_for_review(members: QuerySet[Membership]) -> None:
    waiting = Event.objects.filter(run=OuterRef("run"), track=OuterRef("track"), verdict=Verdict.OPEN)
    oddest = waiting.order_by().values("track").annotate(top=Max("score")).values("top")
    members.update(event_score=Coalesce(Subquery(oddest), 0.0))


def event_row(event: Any, units: Units, zone: tzinfo) -> EventRow:
    """Of one that is `described`."""
    return EventRow(
        event.object_id, event.start, event.end, event.kind, event.score, event.lat, event.lon, event.cluster,
        event.sentence(units, zone), event.verdict,
    )  # fmt: skip
