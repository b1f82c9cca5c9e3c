"""Finds an earlier run's tracks among a new run's."""

import numpy as np

from clustering.engine.analysis.changes import NOWHERE
from clustering.engine.statements.extents import entries_of, find_entries
from clustering.models import Run
from clustering.services.snapshots import snapshot_of
from clustering.services.stored_features import StoredRows
from clustering.tracks.arrays import Array


class Lineage:
    """What an earlier run has of each of some tracks, given as their extents. It may have an older cut of one."""

    def __init__(self, run: Run, extents: Array) -> None:
        self.run, self._extents, self._members = run, extents, (members := snapshot_of(run))
        self._then, self._now = find_entries(entries_of(members.extents, 0), extents, run.series.dataset.kin)
        clusters = np.where(members.outliers, NOWHERE, members.clusters)
        self.is_new, self.clusters = self._carried(members.track_ids) == NOWHERE, self._carried(clusters)
        # The earlier run's tracks that none of these continues: their extents, and clusters.
        is_gone = np.bincount(self._then, minlength=members.size) == 0
        self.gone = members.extents[is_gone], clusters[is_gone]

    def _carried(self, values: Array) -> Array:
        found = np.full(len(self._extents), NOWHERE)
        found[self._now] = values[self._then]
        return found

    def prior(self) -> Array:
        """For the engine to go on from. Outliers get none, and nor do tracks that may yet form their own cluster."""
        members, is_typical = self._members, self._members.outlier_scores <= 1
        if not self.run.route_rules:
            return self._carried(np.where(is_typical & ~members.placed, members.machine, NOWHERE))
        routes = StoredRows(self.run).column("matches")[members.stored_rows]["route"]
        is_same = np.isin(self._extents["key"], members.extents["key"])
        return np.where(is_same, self._carried(np.where(is_typical, routes, NOWHERE)), NOWHERE)
