from datetime import UTC, datetime, timedelta, tzinfo

import numpy as np

from clustering.tracks.arrays import DAY_S, Array

# Within the years that a datetime can have.
EARLIEST, LATEST = -6e10, 2e11


def on_the_wall(seconds: Array, zone: tzinfo) -> Array:
    """Seconds since 1970 on a zone's wall clock. Only those of a day on which it changes are looked up one by one."""

    def offset(time: float) -> float:
        utc = datetime.fromtimestamp(0, UTC) + timedelta(seconds=min(max(time, EARLIEST), LATEST))
        return (utc.astimezone(zone).utcoffset() or timedelta()).total_seconds()

    if not len(seconds):
        return seconds
    first = seconds.min() // DAY_S
    days = (seconds / DAY_S - first).astype(np.int32)
    used = np.flatnonzero(np.bincount(days))
    midnights = np.zeros((2, used[-1] + 1))
    midnights[:, used] = [[offset(DAY_S * (first + day + end)) for day in used.tolist()] for end in (0, 1)]
    offsets, changing = midnights[0][days], np.flatnonzero((midnights[0] != midnights[1])[days])
    offsets[changing] = [*map(offset, seconds[changing].tolist())]
    wall: Array = seconds + offsets
    return wall
