"""Keeps each cluster's size, representative and tightness true to the tracks that it has now."""

from collections.abc import Collection
from itertools import chain
from uuid import UUID

import numpy as np
from django.contrib.postgres.aggregates import ArrayAgg
from django.db.models import Q

from clustering.engine.analysis.cohesion import cohesion
from clustering.engine.archive import Arrays
from clustering.engine.traffic.coverage import covered_days
from clustering.models.runs import Run
from clustering.storage.bulk_rows import binary_rows, update_rows
from clustering.tracks.arrays import rows_of


def refresh_cluster_statistics(run: Run, stored: Arrays, clusters: Collection[UUID] | None = None) -> None:
    """`stored` are the run's features. Outliers count only where a cluster has nothing else."""
    if clusters is None:
        clusters = list(run.found.values_list("cluster", flat=True))
        run.days = covered_days(stored["extents"]["start"])
        run.save(update_fields=["days"])
    run.found.filter(cluster__in=clusters).update(figures=None)
    groups = run.memberships.filter(cluster__in=clusters).values_list("cluster")
    listed = groups.annotate(
        typical=ArrayAgg("track", filter=Q(outlier=False), default=[]),
        outliers=ArrayAgg("track", filter=Q(outlier=True), default=[]),
    )
    members = {cluster: (typical, outliers) for cluster, typical, outliers in binary_rows(listed)}
    keys = stored["track_ids"]
    described = [sorted(typical or outliers) for typical, outliers in members.values()]
    rows = np.split(rows_of([*chain(*described)], keys), np.cumsum([*map(len, described)], dtype=int))[:-1]
    measured = dict(zip(members, cohesion(stored["features"], rows), strict=True))
    run_clusters = list(run.found.filter(cluster__in=clusters))
    for found in run_clusters:
        typical, outliers = members.get(found.cluster_id, ([], []))
        found.size, found.outliers = len(typical) + len(outliers), len(outliers)
        found.representative_id, found.tightness = None, 0
        if found.size:
            central, found.tightness = measured[found.cluster_id]
            is_still_in = found.machine_representative_id in (typical or outliers)
            found.representative_id = found.machine_representative_id if is_still_in else int(keys[central])
    update_rows(run_clusters, ["size", "outliers", "representative", "tightness"])
