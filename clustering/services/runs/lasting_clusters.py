"""Matches a new run's clusters to the series' existing `Cluster` rows, so that names and colours persist."""

from collections.abc import Iterator

import numpy as np

from clustering.engine.analysis.correspondence import corresponding_clusters
from clustering.models import Cluster, CorrectedTrack, Correction, Run, RunCluster
from clustering.services.lineage import NOWHERE, Lineage, RunRows
from clustering.tracks.arrays import Array

# A cluster that has vanished can come back from this many runs before the current one.
REMEMBERED_RUNS = 3


def lasting_clusters(run: Run, rows: RunRows, earlier: Lineage | None) -> list[Cluster]:
    """For each label, the cluster that it continues, or a new one."""
    continued: dict[int, int] = {}
    voting = rows.trust > 0
    for numbers in _earlier_labellings(earlier, rows) if earlier and voting.any() else ():
        free = np.where(np.isin(numbers, [*continued.values()]), NOWHERE, numbers)
        found = corresponding_clusters(rows.labels[voting], free[voting], rows.trust[voting])
        continued = {label: number for label, number in found.items() if label < rows.k} | continued
        if len(continued) == rows.k:
            break
    known = {each.number: each for each in run.series.clusters.filter(number__in=continued.values())}
    taken = [each.colour for each in known.values()]
    if earlier:
        taken += earlier.run.found.values_list("cluster__colour", flat=True)
    fresh = iter(run.series.new_clusters(rows.k - len(continued), taken))
    return [known[continued[label]] if label in continued else next(fresh) for label in range(rows.k)]


def _earlier_labellings(earlier: Lineage, rows: RunRows) -> Iterator[Array]:
    """Yields each row's earlier cluster number under several definitions, in the order that matching tries them."""
    # First, only tracks that no correction moved, so that a large split-off part cannot take the cluster's name.
    # Nor can the tracks that were merged into it, even where that run's engine had put them there itself.
    merges = CorrectedTrack.objects.filter(
        correction__run=earlier.run, correction__kind=Correction.Kind.MERGE, correction__undone_at=None
    )
    is_own = (earlier.cluster == earlier.machine) & ~earlier.was_outlier
    is_own[earlier.rows_of(list(merges.values_list("track", flat=True)))] = False
    yield np.where(is_own, earlier.cluster, NOWHERE)
    # Then the corrected clusters: the engine may now find one that a user made.
    yield np.where(earlier.was_outlier, NOWHERE, earlier.cluster)
    # Then the engine's own clusters, so that one that was merged away is matched and can be merged again.
    yield np.where(earlier.was_outlier, NOWHERE, earlier.machine)
    current = earlier.run
    older = current.series.runs.filter(published_at__isnull=False, created_at__lt=current.created_at)
    for run in older.order_by("-created_at")[:REMEMBERED_RUNS]:
        vanished = RunCluster.objects.filter(run=run, cluster__number__gte=current.first_number).exclude(
            cluster__in=current.found.values("cluster")
        )
        if numbers := list(vanished.values_list("cluster__number", flat=True)):
            then = Lineage(run, rows.track_ids)
            yield np.where(np.isin(then.cluster, numbers) & ~then.was_outlier, then.cluster, NOWHERE)
