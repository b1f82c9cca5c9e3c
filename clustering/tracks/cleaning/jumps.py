"""Finding the few positions that leap away from a track, without touching the good ones around them."""

import numpy as np

from clustering.tracks.arrays import Array
from clustering.tracks.cleaning.motion import Motion, Thresholds

LONGEST_EXCURSION = 10
LONGEST_BAD_END = 3
SHORTEST_LEAP_M = 50
SHORTEST_UNTIMED_LEAP_M = 1000


def leaps(motion: Motion, thresholds: Thresholds, *, isolated: bool = False) -> Array:
    """The indices of steps too fast for their object, and far faster than one neighbouring step.

    An `isolated` one is far faster than both. A walker who boards a train makes none of those.
    """
    owners = motion.movers
    shortest = np.where(motion.timed, SHORTEST_LEAP_M, SHORTEST_UNTIMED_LEAP_M)
    fast = (motion.speeds > thresholds.max_speed[owners]) & (motion.metres[motion.moves] > shortest[owners])
    if fast.any() and (isolated or thresholds.chosen.max_speed is None):
        compare = np.fmax if isolated else np.fmin
        sudden = motion.speeds > 3 * compare(motion.nearby_speeds(-1), motion.nearby_speeds(1))
        if not isolated:
            sudden[fast] |= _doubles_back(motion, motion.moves[fast])
        fast &= sudden
    found: Array = motion.moves[fast]
    return found


def _doubles_back(motion: Motion, steps: Array) -> Array:
    """Whether each step undoes a neighbouring one, as when two receivers with different clocks take turns."""
    owners, length = motion.recording[steps], motion.metres[steps]
    before = np.maximum(steps - 2, motion.starts[owners])
    after = np.minimum(steps + 1, motion.ends[owners] - 1)
    undone = np.minimum(motion.between(before, steps), motion.between(steps - 1, after)) < length
    found: Array = undone & motion.timed[owners]
    return found


def find_jumps(motion: Motion, thresholds: Thresholds) -> Array:
    """The mask of short spans that a leap leads to, after which the track comes back or ends."""
    arrivals = leaps(motion, thresholds)
    jumps = np.zeros(len(motion.clock), bool)
    if not len(arrivals):
        return jumps
    # Each leap is tried from both sides, since either may be the good one.
    anchors = np.concatenate([arrivals - 1, arrivals])
    directions = np.repeat([1, -1], len(arrivals))
    owners = motion.recording[anchors]
    starts, ends = motion.starts[owners], motion.ends[owners]
    leap = motion.between(anchors, anchors + directions)

    def reachable(others: Array) -> Array:
        seconds = np.maximum(np.abs(motion.clock[others] - motion.clock[anchors]), 1)
        return np.asarray(motion.between(anchors, others) <= thresholds.max_speed[owners] * seconds)

    # Shortest first, so that a good stretch between two jumps is never taken for the excursion.
    for length in range(1, LONGEST_EXCURSION + 1):
        last = (anchors + directions * length).clip(starts, ends - 1)
        beyond = anchors + directions * (length + 1)
        rejoin = beyond.clip(starts, ends - 1)
        direct = motion.between(anchors, rejoin)
        returns = (rejoin == beyond) & reachable(rejoin)
        # One position that overshoots is enough; a longer span has to be far from both of its ends.
        returns &= (np.maximum if length == 1 else np.minimum)(leap, motion.between(last, rejoin)) > direct
        at_end = ((beyond == starts - 1) | (beyond == ends)) & ~reachable(last)
        at_end &= (length <= LONGEST_BAD_END) & (ends - starts > 2 * length)
        for candidates in (np.flatnonzero(returns), np.flatnonzero(at_end)):
            for anchor, far in zip(anchors[candidates].tolist(), rejoin[candidates].tolist(), strict=True):
                step = 1 if far > anchor else -1
                if not (jumps[anchor] or jumps[anchor + step] or jumps[far]):
                    jumps[anchor + step * np.arange(1, length + 1)] = True
    return jumps
