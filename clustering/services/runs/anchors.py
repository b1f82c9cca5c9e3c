"""Anchors let a run recognise clusters and corrections whose tracks a filter or a moving window has left out."""

import numpy as np

from clustering.engine import pipeline
from clustering.engine.archive import Arrays
from clustering.engine.model import Model
from clustering.engine.statements.showing import choose_anchors
from clustering.models import Run, Track
from clustering.services.corrections.stored_log import log_heads, read_log
from clustering.services.stored_features import extents_by_key
from clustering.storage.bulk_rows import keys_of
from clustering.tracks.arrays import Array


def anchors_of(run: Run, track_ids: Array, extents: Array, model: Model) -> Arrays:
    """The `anchor_` arrays of a new run's features file."""
    if (template := run.template()) is None:
        return {}
    current = keys_of(run.series.widest().tracks())
    if not len(others := np.sort(current[~np.isin(current, track_ids)])):
        return {}
    outside = extents_by_key(others)
    if not len(chosen := choose_anchors(extents, outside, read_log(template, log_heads(template)))):
        return {}
    placed = pipeline.place(Track.objects.in_order(others[chosen].tolist()), model)
    return {
        "anchor_extents": outside[chosen],
        "anchor_labels": placed.labels,
        "anchor_outliers": placed.outliers,
        "anchor_features": placed.features,
    }
