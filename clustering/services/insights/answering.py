"""The worker's side of an insight: explaining a track, or projecting a run's features to 2D."""

import logging

import numpy as np

from clustering.engine.analysis.embedding import lay_out
from clustering.engine.analysis.explain import explain
from clustering.engine.archive import Arrays, to_bytes
from clustering.engine.linear_algebra import Features
from clustering.engine.parallel import map_chunks
from clustering.models import Insight, Run, Track
from clustering.services.snapshots import snapshot_of
from clustering.services.stored_features import StoredRows, features_of
from clustering.services.stored_models import model_of
from clustering.tracks.arrays import Array
from clustering.tracks.spans import groups_of

logger = logging.getLogger(__name__)

SIMILAR = 5
# A cluster is compared through this many of its tracks: those nearest to the one being explained.
NEIGHBOURS = 8
AT_ONCE = 10_000


def answer_insight(insight_id: int) -> None:
    waiting = Insight.objects.filter(pk=insight_id, answer=None)
    if (insight := waiting.first()) is None:
        return
    try:
        if insight.track_id:
            arrays = _explanation(insight.run, insight.track_id)
        else:
            stored = features_of(insight.run)
            arrays = {
                "track_ids": stored["track_ids"],
                "places": lay_out(stored["features"], stored["order"]),
            }
        representative = int(arrays["representative"]) if insight.track_id else None
        waiting.update(answer=to_bytes(arrays), representative=representative)
    except Exception:
        logger.exception("Insight %s crashed.", insight_id)
        waiting.update(failed=True)


def _explanation(run: Run, track_id: int) -> Arrays:
    members = snapshot_of(run)
    keys, numbers = members.track_ids, members.clusters
    [me] = np.flatnonzero(keys == track_id).tolist()
    distances = _distances(StoredRows(run).column("features", members.stored_rows), me, members.size)
    ranked = np.argsort(distances)
    ranked = ranked[ranked != me]
    typical = ranked[~members.outliers[ranked]]
    nearest = (typical[group[:NEIGHBOURS]] for group in groups_of(numbers[typical]))
    neighbours = {int(numbers[rows[0]]): rows for rows in nearest}
    own = neighbours.pop(int(numbers[me]), np.array([me]))
    runner_up = min(neighbours, key=lambda number: distances[neighbours[number]].mean(), default=0)
    rival = neighbours.get(runner_up, own[:0])
    representative = run.found.get(cluster__number=numbers[me]).representative_id or int(keys[own[0]])
    wanted = [track_id, representative, *keys[own].tolist(), *keys[rival].tolist()]
    own_rows, rival_rows = np.split(np.arange(2, len(wanted)), [len(own)])
    ordered = Track.objects.in_order(wanted)
    usual = max(float(np.sqrt((distances**2).mean())), 1e-6)
    return explain(ordered, own_rows, rival_rows, model_of(run).encoder) | {
        "representative": np.array(representative),
        "runner_up": np.array(runner_up),
        "similar": keys[ranked[:SIMILAR]],
        "likeness": np.maximum(1 - distances[ranked[:SIMILAR]] / usual, 0),
    }


def _distances(features: Features, row: int, count: int) -> Array:
    own, rows = features[np.array([row])], np.arange(count)
    return np.concatenate(
        map_chunks(lambda some: np.linalg.norm(features[rows[some]] - own, axis=1), count, AT_ONCE)
    )
