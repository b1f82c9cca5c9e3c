from uuid import UUID

import numpy as np

from clustering.engine.cluster.splitting import split
from clustering.engine.stages import Progress
from clustering.errors import InputError
from clustering.models import Run
from clustering.services.snapshots import snapshot_of
from clustering.services.stored_features import StoredRows
from clustering.services.stored_models import recipe_of


def find_parts(run: Run, cluster: UUID, parts: int, progress: Progress) -> list[list[int]]:
    """The tracks of each part of a cluster, the largest part first."""
    members = snapshot_of(run)
    if len(rows := np.flatnonzero(members.counted == run.series.clusters.get(pk=cluster).number)) < parts:
        raise InputError("The cluster has lost its tracks since the split was asked for.")
    tracks, stored = members.track_ids[rows], StoredRows(run)
    # Without the series' lock, the snapshot may be of another features file.
    features = stored.column("features")[stored.rows_of(tracks)]
    return [tracks[part].tolist() for part in split(features, parts, recipe_of(run), progress)]
