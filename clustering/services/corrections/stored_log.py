"""Reading a series' log, and starting a filter's from that of the whole dataset."""

from collections.abc import Sequence
from typing import NamedTuple
from uuid import UUID, uuid4

import numpy as np

from clustering.engine.statements.extents import ENTRY, decode_entries
from clustering.engine.statements.log import NO_CLUSTER, Log, Sighting, Statement
from clustering.models import Cluster, Correction, Dataset, Run, Series, StoredSighting
from clustering.storage.bulk_rows import binary_rows, is_any_of


class LogHead(NamedTuple):
    """A correction that holds, without its entries."""

    key: UUID
    revision: int
    run: UUID | None
    summary: str
    kind: str
    cluster: int | None
    horizon: int

    @property
    def is_description(self) -> bool:
        return self.kind == Correction.Kind.DESCRIBE


def log_heads(run: Run) -> list[LogHead]:
    fields = ("pk", "revision", "run", "summary", "kind", "cluster__number", "horizon")
    return [*map(LogHead._make, binary_rows(Correction.of(run).filter(undone_at=None).values_list(*fields)))]


def read_statements(run: Run, heads: Sequence[LogHead], start: int = 0) -> Log:
    """A log with no sightings, in which the statements before `start` have no entries."""
    wanted = Correction.of(run).filter(
        is_any_of("revision", np.array([each.revision for each in heads[start:]], int))
    )
    entries = {key: decode_entries(data) for key, data in binary_rows(wanted.values_list("pk", "entries"))}
    none = np.empty(0, ENTRY)
    statements = [
        Statement(each.kind, each.cluster or NO_CLUSTER, entries.get(each.key, none), each.horizon)
        for each in heads
    ]
    made_by_hand = run.series.clusters.filter(made_by_hand=True).values_list("number", flat=True)
    return Log(
        [],
        statements,
        frozenset(made_by_hand),
        Dataset.objects.values_list("kin", flat=True).get(series=run.series_id),
    )


def read_log(run: Run, heads: Sequence[LogHead]) -> Log:
    sightings = run.series.sightings.filter(first_number=run.first_number).order_by("pk")
    rows = binary_rows(sightings.values_list("rank", "entries"))
    return read_statements(run, heads)._replace(
        sightings=[Sighting(rank, decode_entries(data)) for rank, data in rows]
    )


def copy_log(source: Run, series: Series) -> None:
    """Gives a series that has no clusters those of another's run, with their numbers, names and corrections."""
    # In this order, an edit that comes between the reads can add nothing that points at a missing cluster.
    other, corrections = source.series, list(Correction.of(source).filter(undone_at=None).defer(None))
    sightings = list(other.sightings.filter(first_number=source.first_number).order_by("pk"))
    clusters = list(other.clusters.all())
    other.refresh_from_db(fields=["revision"])
    keys = {cluster.pk: uuid4() for cluster in clusters}
    for cluster in clusters:
        cluster.pk, cluster.series = keys[cluster.pk], series
    Cluster.objects.bulk_create(clusters)
    StoredSighting.objects.bulk_create(
        StoredSighting(series=series, first_number=each.first_number, rank=each.rank, entries=each.entries)
        for each in sightings
    )
    times = [each.created_at for each in corrections]
    for each in corrections:
        each.pk, each.series, each.run = uuid4(), series, None
        each.cluster_id = each.cluster_id and keys[each.cluster_id]
    # Creating a row sets its time to now.
    for each, time in zip(Correction.objects.bulk_create(corrections), times, strict=True):
        each.created_at = time
    Correction.objects.bulk_update(corrections, ["created_at"], 500)
    series.revision = other.revision
    series.save(update_fields=["revision"])
