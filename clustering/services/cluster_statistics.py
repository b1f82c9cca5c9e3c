"""Keeps each cluster's size, representative and tightness true to the tracks that it has now."""

from collections.abc import Collection

import numpy as np
from django.db.models import F

from clustering.engine.analysis.cohesion import cohesion
from clustering.engine.linear_algebra import Features
from clustering.engine.traffic.coverage import covered_days
from clustering.models.runs import Run
from clustering.services.snapshots import Snapshot, snapshot_of
from clustering.services.stored_features import StoredRows
from clustering.storage.bulk_rows import update_rows


def refresh_cluster_statistics(
    run: Run, members: Snapshot, features: Features, numbers: Collection[int]
) -> None:
    """Of the clusters with these numbers."""
    run_clusters = list(
        run.found.filter(cluster__number__in=numbers).annotate(number=F("cluster__number")).defer("figures")
    )
    groups = members.groups(numbers)
    described = {number: members.typical(rows) for number, rows in groups.items() if len(rows)}
    measured = dict(zip(described, cohesion(features, members.size, [*described.values()]), strict=True))
    for found in run_clusters:
        found.size, found.outliers = len(rows := groups[found.number]), int(members.outliers[rows].sum())
        found.representative_id, found.tightness = None, 0
        if found.size:
            central, found.tightness = measured[found.number]
            is_still_in = np.any(
                members.track_ids[described[found.number]] == found.machine_representative_id
            )
            found.representative_id = (
                found.machine_representative_id if is_still_in else int(members.track_ids[central])
            )
    update_rows(run_clusters, ["size", "outliers", "representative", "tightness"])


def refresh_days(run: Run, members: Snapshot) -> None:
    run.days = covered_days(members.starts)
    run.save(update_fields=["days"])


def refresh_after_loss(run: Run) -> None:
    """Once some of the run's tracks have been deleted."""
    members, numbers = snapshot_of(run), list(run.found.values_list("cluster__number", flat=True))
    refresh_cluster_statistics(run, members, StoredRows(run).column("features", members.stored_rows), numbers)
    refresh_days(run, members)
    run.found.update(figures=None)
