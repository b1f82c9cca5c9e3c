"""Gives a run's new clusters their names. Each is named once, so that a route keeps its name from run to run."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, chain, pairwise

from clustering.engine.naming import places
from clustering.engine.naming.names import NAMING_TRACKS, name_clusters
from clustering.jobs.locks import lock_until_commit
from clustering.models import Cluster, Place, Run, RunCluster, Track
from clustering.services.snapshots import snapshot_of
from clustering.services.traffic.figures import samples_of
from clustering.storage.bulk_rows import binary_rows, update_rows
from clustering.tracks.arrays import Tracks

CLUSTERS_AT_ONCE = 60


def name_new_clusters(run: Run, *, again: bool = False) -> None:
    """The caller holds the series' lock. A name that a person gave stays."""
    shown = run.busiest_clusters()
    series, settings = run.series, run.engine_settings

    def needs_name(cluster: Cluster) -> bool:
        return again or not cluster.auto_name or cluster.is_two_way != settings.either_direction

    if not (new := [each for each in shown if needs_name(each.cluster) and not each.cluster.made_by_hand]):
        return
    clusters = [each.cluster for each in new]
    lock_until_commit(f"places of {series.dataset_id}")
    stored = {places.Place(each.name, each.lat, each.lon): each for each in series.dataset.places.all()}
    others = series.clusters.filter(number__gte=run.first_number)
    taken = {each.name_parts for each in others if each not in clusters}
    found = name_clusters(
        _samples(run, new), settings, series.clip(), series.dataset.shown_units, known := [*stored], taken
    )
    added = {each: Place(dataset=series.dataset, **vars(each)) for each in known[len(stored) :]}
    Place.objects.bulk_create(added.values())
    stored |= added
    for cluster, (name, *ends) in zip(clusters, found, strict=True):
        cluster.origin_place, cluster.destination_place = (stored[end] if end else None for end in ends)
        cluster.rename_from(name, settings.either_direction)
    update_rows(clusters, Cluster.NAMING_FIELDS)


def _samples(run: Run, clusters: Sequence[RunCluster]) -> Iterator[Tracks]:
    samples = samples_of(snapshot_of(run), clusters, NAMING_TRACKS)
    for start in range(0, len(samples), CLUSTERS_AT_ONCE):
        keys = [*chain(*(block := samples[start : start + CLUSTERS_AT_ONCE]))]
        attributes = dict(binary_rows(Track.objects.filter(pk__in=keys).values_list("pk", "attributes")))
        tracks = replace(Track.objects.in_order(keys), attributes=[attributes[key] for key in keys])
        for first, end in pairwise(accumulate(map(len, block), initial=0)):
            yield tracks.take(range(first, end))
