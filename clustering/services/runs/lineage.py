"""Finds an earlier run's tracks among a new run's."""

import numpy as np
from django.db.models import Q

from clustering.engine.analysis.changes import NOWHERE
from clustering.engine.archive import Arrays
from clustering.engine.statements.extents import entries_of, find_entries
from clustering.models import Run
from clustering.storage.bulk_rows import columns_of
from clustering.tracks.arrays import Array, rows_of


class Lineage:
    """What an earlier run has of each of some tracks, given as their extents. It may have an older cut of one."""

    def __init__(self, run: Run, stored: Arrays, extents: Array) -> None:
        self.run = run
        fields = ("machine_cluster__number", "cluster__number", "outlier", Q(outlier_score__lte=1), "placed")
        tracks, machine, clusters, outliers, is_typical, is_placed = np.array(
            columns_of(run.memberships.all(), "track", *fields), int
        )
        kept = rows_of(tracks, stored["track_ids"])
        then, now = find_entries(entries_of(stored["extents"][kept], 0), extents)

        def carried(values: Array) -> Array:
            found = np.full(len(extents), NOWHERE)
            found[now] = values[then]
            return found

        self.is_new = carried(tracks) == NOWHERE
        self.clusters = carried(np.where(outliers, NOWHERE, clusters))
        # The earlier run's tracks that none of these continues: their extents, and clusters.
        is_gone = ~np.isin(np.arange(len(tracks)), then)
        self.gone = stored["extents"][kept[is_gone]], np.where(outliers, NOWHERE, clusters)[is_gone]
        # For the engine to go on from. Outliers get none, and nor do tracks that may yet form a cluster of their own.
        if run.route_rules:
            is_same = np.isin(extents["key"], stored["extents"]["key"][kept])
            routes = carried(np.where(is_typical, stored["matches"]["route"][kept], NOWHERE))
            self.prior = np.where(is_same, routes, NOWHERE)
        else:
            self.prior = carried(np.where(is_typical & ~is_placed, machine, NOWHERE))
