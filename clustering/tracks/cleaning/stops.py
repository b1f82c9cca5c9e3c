"""Stops: the steps in which an object stays in one place, or turns back after a shorter halt."""

import numpy as np

from clustering.tracks.arrays import Array
from clustering.tracks.cleaning.motion import Motion, Thresholds
from clustering.tracks.spans import bounds, covered, spans_of

SHUTTLE_TURNS = 3
# Where a spell is checked: its end, then golden-ratio steps, which laps of a circuit cannot keep time with.
_SPELL_SHARES = (1, *(np.arange(1, 8) * 0.618 % 1))


def still_steps(motion: Motion, first: Array, seconds: Array, radius: Array) -> Array:
    """The steps inside any spell of `seconds` spent within `radius` of where the spell began."""
    owners = motion.recording
    clock, (starts, ends) = motion.milliseconds, bounds(first)
    begin = np.flatnonzero(motion.timed[owners] & (np.roll(motion.metres, -1) < radius[owners]))
    finish = clock.searchsorted(clock[begin] + np.ceil(1000 * seconds[owners[begin]]).astype(np.int64))
    inside = finish < np.repeat(ends, ends - starts)[begin]
    begin, finish = begin[inside], finish[inside]
    for share in _SPELL_SHARES:
        near = motion.between(begin, begin + ((finish - begin) * share).astype(int)) < radius[owners[begin]]
        begin, finish = begin[near], finish[near]
    return covered(begin + 1, finish + 1, len(first))


def turnarounds(motion: Motion, thresholds: Thresholds, first: Array, stopped: Array) -> Array:
    """The steps of shorter stops that an object leaves the way it came."""
    brief = still_steps(motion, first, 60 * thresholds.stop_minutes / 10, thresholds.stop_radius) | stopped
    arrive, leave = (edges - 1 for edges in spans_of(brief))
    owners = motion.recording[arrive]
    travelled = np.rint(motion.metres * 1000).astype(np.int64).cumsum()
    reach = (5000 * thresholds.stop_radius[owners]).astype(np.int64)
    before = np.maximum(travelled.searchsorted(travelled[arrive] - reach) - 1, motion.starts[owners])
    after = np.minimum(travelled.searchsorted(travelled[leave] + reach), motion.ends[owners] - 1)
    turned = turns_back(motion, before, arrive, leave, after, 2 * thresholds.stop_radius[owners])
    habitual = np.bincount(owners[turned], minlength=len(motion.starts))[owners] >= SHUTTLE_TURNS
    turned &= habitual | (
        motion.clock[leave] - motion.clock[arrive] >= 60 * thresholds.stop_minutes[owners] / 2
    )
    return covered(arrive[turned] + 1, leave[turned] + 1, len(first))


def turns_back(
    motion: Motion, before: Array, arrive: Array, leave: Array, after: Array, least: Array
) -> Array:
    """Whether the way out is within 60° of the way in, by the law of cosines, and both are over `least` metres."""
    came, went = motion.between(before, arrive), motion.between(leave, after)
    turned: Array = (came**2 + went**2 - motion.between(before, after) ** 2 > came * went) & (
        np.minimum(came, went) > least
    )
    return turned
