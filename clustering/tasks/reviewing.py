"""The short work behind a review: splitting a cluster, explaining a track and laying a run out."""

import logging
from uuid import UUID

import numpy as np
from django.core.exceptions import PermissionDenied

from clustering.actions.corrections import split_cluster
from clustering.engine.archive import Arrays, to_bytes
from clustering.engine.explaining import explain
from clustering.engine.layout import lay_out
from clustering.engine.splitting import split
from clustering.jobs.tracking import Tracker
from clustering.models import Insight, Run, Track, User
from clustering.models.files import load_arrays
from clustering.tracks.arrays import rows_of
from clustering.tracks.errors import InputError

logger = logging.getLogger(__name__)

SIMILAR = 5
# A cluster is compared through this many of its tracks: those nearest to the one being explained.
COMPANY = 8


def split_in_parts(tracker: Tracker) -> None:
    run, asked = Run.objects.get(jobs=tracker.job), tracker.job.details
    cluster = UUID(asked["cluster"])
    with tracker.stage("split") as progress:
        tracks = np.array(
            run.memberships.filter(cluster=cluster).order_by("lot").values_list("track", flat=True)
        )
        if len(tracks) < asked["parts"]:
            raise InputError("The cluster has lost its tracks since the split was asked for.")
        stored = load_arrays(run.features_file)
        features = stored["features"][rows_of(tracks, stored["track_ids"])]
        parts = [
            tracks[rows].tolist() for rows in split(features, asked["parts"], run.engine_settings, progress)
        ]

    def store() -> str:
        try:
            return f"{split_cluster(User.objects.get(pk=asked['user']), run, cluster, parts, asked['seen'])}."
        except (PermissionDenied, User.DoesNotExist):
            raise InputError("Whoever asked for this split may no longer change the project.") from None

    tracker.finish("store", store)


def answer_insight(insight_id: int) -> None:
    waiting = Insight.objects.filter(pk=insight_id, answer=None)
    if (insight := waiting.first()) is None:
        return
    try:
        stored = load_arrays(insight.run.features_file)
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
    members = np.array(run.memberships.values_list("track", "cluster__number", "outlier"))
    features = stored["features"][rows_of(members[:, 0], stored["track_ids"])]
    [me] = np.flatnonzero(members[:, 0] == track_id)
    distances = np.linalg.norm(features - features[me], axis=1)
    ranked = np.argsort(distances, kind="stable")
    ranked = ranked[ranked != me]
    typical = ranked[members[ranked, 2] == 0]
    company = {
        int(number): typical[members[typical, 1] == number][:COMPANY]
        for number in np.unique(members[typical, 1])
    }
    own = company.pop(int(members[me, 1]), np.array([me]))
    runner_up = min(company, key=lambda number: distances[company[number]].mean(), default=0)
    rival = company.get(runner_up, own[:0])
    representative = run.found.get(cluster__number=members[me, 1]).representative_id or int(
        members[own[0], 0]
    )
    wanted = [track_id, representative, *members[own, 0].tolist(), *members[rival, 0].tolist()]
    own_rows, rival_rows = np.split(np.arange(2, len(wanted)), [len(own)])
    ordered = Track.objects.in_order(wanted)
    usual = max(float(np.sqrt((distances**2).mean())), 1e-6)
    return explain(ordered, own_rows, rival_rows, load_arrays(run.model_file), run.engine_settings) | {
        "representative": np.array(representative),
        "runner_up": np.array(runner_up),
        "similar": members[ranked[:SIMILAR], 0],
        "likeness": np.maximum(1 - distances[ranked[:SIMILAR]] / usual, 0),
    }
