"""Stale positions: a receiver that hears nothing new repeats the last one, while the object moves on."""

import numpy as np

from clustering.tracks.arrays import Array
from clustering.tracks.cleaning.motion import Motion
from clustering.tracks.spans import covered, spans_of

# Coordinates with few decimals repeat too, between steps shorter than this.
SHORTEST_CATCHING_UP_M = 50
# An animal that rests may well repeat a place, and then move about as much as before.
SLOWEST, LONGEST_FREEZE_S, MANY_REPEATS = 1, 3600, 30
# From this speed, nothing comes to a dead stop faster than at these m/s².
FAST, HARDEST_BRAKING = 30, 4


def find_stale(motion: Motion) -> Array:
    """The mask of repeats after which the object is where its speed would have put it, or that stop it impossibly."""
    starts, ends = spans_of((motion.metres == 0) & ~motion.first & motion.timed[motion.recording])
    if not (len(starts) and len(motion.moves)):
        return np.zeros(len(motion.clock), bool)
    owners, following = motion.recording[starts], motion.moves.searchsorted(starts)

    def speed(shift: int) -> Array:
        moves = (following + shift).clip(0, len(motion.moves) - 1)
        return np.where(
            (moves == following + shift) & (motion.movers[moves] == owners), motion.speeds[moves], 0
        )

    usual, resumed = np.maximum(speed(-1), speed(1)), np.minimum(ends, motion.ends[owners] - 1)
    metres, frozen = motion.metres[resumed], motion.clock[resumed] - motion.clock[starts - 1]
    caught_up = metres > np.maximum(SHORTEST_CATCHING_UP_M, 1.8 * usual * motion.seconds[resumed])
    caught_up &= (metres > usual * frozen / 2) & (metres < 2 * usual * frozen)
    caught_up &= (usual > SLOWEST) & ((frozen <= LONGEST_FREEZE_S) | (ends - starts >= MANY_REPEATS))
    halted = np.minimum(speed(-1), speed(-2)) > np.maximum(FAST, HARDEST_BRAKING * motion.seconds[starts])
    return covered(starts[caught_up | halted], ends[caught_up | halted], len(motion.clock))
