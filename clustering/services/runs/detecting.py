"""Runs the engine's search for events on stored tracks."""

import numpy as np
from django.db.models import F, FloatField, Func

from clustering.engine.events.finding import find_events
from clustering.engine.events.kinds import Event
from clustering.engine.stages import Progress
from clustering.jobs.fan_out import StoredTracks
from clustering.models import Track
from clustering.storage.bulk_rows import binary_rows, is_any_of
from clustering.tracks.arrays import Array

# Berths are known from the ends of so many tracks.
BERTH_TRACKS = 20_000


def detect_events(
    tracks: StoredTracks, matches: Array, order: Array, judged: Array, progress: Progress
) -> list[Event]:
    """Of the tracks with the indices `judged`. Each event's `track` is a key."""
    corners = (
        Func(F("line"), template=f"ST_{axis}(ST_{end}Point(%(expressions)s))", output_field=FloatField())
        for end in ("Start", "End")
        for axis in "YX"
    )
    sample = Track.objects.filter(is_any_of("id", tracks.keys[order[:BERTH_TRACKS]]))
    ends = np.reshape(binary_rows(sample.values_list(*corners)), (-1, 2))
    typical = order[matches["outlier_score"][order] <= 1]
    events = find_events(tracks, matches["route"], typical, judged, ends, progress)
    return [each._replace(track=int(tracks.keys[each.track])) for each in events]
