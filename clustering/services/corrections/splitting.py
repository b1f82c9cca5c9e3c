from uuid import UUID

import numpy as np

from clustering.engine.cluster.splitting import split
from clustering.engine.stages import Progress
from clustering.errors import InputError
from clustering.models import Run
from clustering.services.stored_features import features_of
from clustering.services.stored_models import model_of
from clustering.tracks.arrays import rows_of


def find_parts(run: Run, cluster: UUID, parts: int, progress: Progress) -> list[list[int]]:
    """The tracks of each part of a cluster, the largest part first."""
    members = run.memberships.filter(cluster=cluster, outlier=False).order_by("sample_key")
    if len(tracks := np.array(members.values_list("track", flat=True))) < parts:
        raise InputError("The cluster has lost its tracks since the split was asked for.")
    stored = features_of(run)
    features = stored["features"][rows_of(tracks, stored["track_ids"])]
    return [tracks[rows].tolist() for rows in split(features, parts, model_of(run).encoder.recipe, progress)]
