"""Which silences end a trip."""

import numpy as np

from clustering.tracks.arrays import DAY_S, Array
from clustering.tracks.cleaning.motion import Motion, Thresholds
from clustering.tracks.cleaning.stops import turns_back

LONGEST_BRIDGED_S = 5 * DAY_S
# The way into a silence, and out of it, is measured over so many steps.
WAY_STEPS = 3


def ending_silences(motion: Motion, thresholds: Thresholds) -> Array:
    """The mask of the steps that are long silences, or shorter ones spent at rest before turning back."""
    owners = motion.recording
    silent: Array = motion.timed[owners] & (motion.seconds > 60 * thresholds.gap_minutes[owners])
    if thresholds.chosen.gap_minutes is not None:
        return silent
    # A ship on the ocean is out of range, but where it reappears shows that it kept going.
    steps = np.flatnonzero(silent & (motion.seconds <= LONGEST_BRIDGED_S))
    cruise, pace = thresholds.cruise[owners[steps]], motion.metres[steps] / motion.seconds[steps]
    silent[steps[(pace > 0.6 * cruise) & (pace < 2 * cruise)]] = False

    if thresholds.chosen.cuts_at_turns:
        # A bird in its burrow gives no fixes, and its last one may be a whole step short of home.
        steps = np.flatnonzero(motion.timed[owners] & (motion.seconds > 60 * thresholds.stop_minutes[owners]))
        own = owners[steps]
        stride = thresholds.cruise[own] * thresholds.interval[own] + thresholds.stop_radius[own]
        before = np.maximum(steps - 1 - WAY_STEPS, motion.starts[own])
        after = np.minimum(steps + WAY_STEPS, motion.ends[own] - 1)
        rested = (motion.metres[steps] < 1.5 * stride) & turns_back(
            motion, before, steps - 1, steps, after, 2 * stride
        )
        silent[steps[rested]] = True
    return silent
