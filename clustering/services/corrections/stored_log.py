"""Reading a series' log, and starting a filter's from that of the whole dataset."""

from uuid import UUID, uuid4

from clustering.engine.statements.extents import decode_entries
from clustering.engine.statements.log import NO_CLUSTER, Log, Sighting, Statement
from clustering.models import Cluster, Correction, Run, Series, StoredSighting
from clustering.storage.bulk_rows import binary_rows


def read_log(run: Run) -> tuple[Log, list[tuple[UUID, str]]]:
    """What holds in a run, and the key and summary of each statement."""
    sightings = run.series.sightings.filter(first_number=run.first_number).order_by("pk")
    standing = Correction.of(run).filter(undone_at=None)
    rows = binary_rows(standing.values_list("kind", "cluster__number", "entries", "horizon", "pk", "summary"))
    log = Log(
        [
            Sighting(rank, decode_entries(data))
            for rank, data in binary_rows(sightings.values_list("rank", "entries"))
        ],
        [
            Statement(kind, number or NO_CLUSTER, decode_entries(data), horizon)
            for kind, number, data, horizon, *_ in rows
        ],
        frozenset(run.series.clusters.filter(made_by_hand=True).values_list("number", flat=True)),
    )
    return log, [row[-2:] for row in rows]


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
