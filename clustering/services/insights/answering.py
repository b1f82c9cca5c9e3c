"""The worker's side of an insight: explaining a track, or projecting a run's features to 2D."""

import logging

import numpy as np

from clustering.engine.analysis.embedding import lay_out
from clustering.engine.analysis.explain import explain
from clustering.engine.archive import Arrays, to_bytes
from clustering.models import Insight, Run, Track
from clustering.services.stored_features import features_of
from clustering.services.stored_models import model_of
from clustering.storage.bulk_rows import columns_of
from clustering.tracks.arrays import rows_of
from clustering.tracks.spans import groups_of

logger = logging.getLogger(__name__)

SIMILAR = 5
# A cluster is compared through this many of its tracks: those nearest to the one being explained.
NEIGHBOURS = 8


def answer_insight(insight_id: int) -> None:
    waiting = Insight.objects.filter(pk=insight_id, answer=None)
    if (insight := waiting.first()) is None:
        return
    try:
        stored = features_of(insight.run)
        if insight.track_id:
            arrays = _explanation(insight.run, insight.track_id, stored)
        else:
            arrays = {
                "track_ids": stored["track_ids"],
                "places": lay_out(stored["features"], stored["order"]),
            }
        representative = int(arrays["representative"]) if insight.track_id else None
        waiting.update(answer=to_bytes(arrays), representative=representative)
    except Exception:
        logger.exception("Insight %s crashed.", insight_id)
        waiting.update(failed=True)


def _explanation(run: Run, track_id: int, stored: Arrays) -> Arrays:
    members = np.array(columns_of(run.memberships.all(), "track", "cluster__number", "outlier"), int).T
    features = stored["features"][rows_of(members[:, 0], stored["track_ids"])]
    [me] = np.flatnonzero(members[:, 0] == track_id)
    distances = np.linalg.norm(features - features[me], axis=1)
    ranked = np.argsort(distances, kind="stable")
    ranked = ranked[ranked != me]
    typical = ranked[members[ranked, 2] == 0]
    nearest = (typical[group[:NEIGHBOURS]] for group in groups_of(members[typical, 1]))
    neighbours = {int(members[rows[0], 1]): rows for rows in nearest}
    own = neighbours.pop(int(members[me, 1]), np.array([me]))
    runner_up = min(neighbours, key=lambda number: distances[neighbours[number]].mean(), default=0)
    rival = neighbours.get(runner_up, own[:0])
    representative = run.found.get(cluster__number=members[me, 1]).representative_id or int(
        members[own[0], 0]
    )
    wanted = [track_id, representative, *members[own, 0].tolist(), *members[rival, 0].tolist()]
    own_rows, rival_rows = np.split(np.arange(2, len(wanted)), [len(own)])
    ordered = Track.objects.in_order(wanted)
    usual = max(float(np.sqrt((distances**2).mean())), 1e-6)
    return explain(ordered, own_rows, rival_rows, model_of(run).encoder) | {
        "representative": np.array(representative),
        "runner_up": np.array(runner_up),
        "similar": members[ranked[:SIMILAR], 0],
        "likeness": np.maximum(1 - distances[ranked[:SIMILAR]] / usual, 0),
    }
