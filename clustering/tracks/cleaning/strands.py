"""Sources that take turns under one id: two ships with one MMSI, or a tracker and the place it falls back to."""

import math
from collections.abc import Iterator

import numpy as np

from clustering.tracks.arrays import Array
from clustering.tracks.cleaning.jumps import LONGEST_EXCURSION, leaps
from clustering.tracks.cleaning.motion import LEAST_MAX_SPEED, Motion, Thresholds
from clustering.tracks.spans import groups_of

MAIN, GHOST = 0, -1
# A step to another source is this long, and the track is back within one of so many steps, this many times nearer.
SHORTEST_SWITCH_M, STEPS_AWAY, NEARER = 500, 4, 8
# Going on from a strand has to be this many times slower than the switch.
SLOWER = 3
OPEN_STRANDS = 16
# A strand that is nearer to another than it moves in so many seconds is the same object, heard with another clock.
ECHO_S = 60
# A ghost stays within these metres. A strand recurs if the track comes to it this often.
GHOST_M, VISITS = 50, 3


def find_strands(motion: Motion, thresholds: Thresholds) -> Array:
    """For each position: MAIN, GHOST, or the number of another moving source within its recording."""
    strands = np.full(len(motion.clock), MAIN)
    switches = np.union1d(leaps(motion, thresholds), _steps_away_and_back(motion))
    switches = switches[motion.timed[motion.recording[switches]]]
    for group in groups_of(motion.recording[switches]):
        own = switches[group]
        # Anything less is left to the rule for jumps.
        if len(own) < 2 * VISITS - 1 and np.diff(own).max(initial=0) <= LONGEST_EXCURSION:
            continue
        recording = motion.recording[own[0]]
        edges = np.r_[motion.starts[recording], own, motion.ends[recording]]
        followed = np.repeat(_follow(motion, edges), np.diff(edges))
        for rows, strand in _parallel(motion, [edges[0] + each for each in groups_of(followed)]):
            strands[rows] = strand
    return strands


def _steps_away_and_back(motion: Motion) -> Array:
    """Where most steps are switches, none stands out by its speed."""
    is_long = motion.metres > np.maximum(SHORTEST_SWITCH_M, LEAST_MAX_SPEED * motion.seconds)
    found = np.zeros_like(is_long)
    for away in range(1, STEPS_AWAY + 1):
        # One coordinate rules out nearly every step, at a fraction of the cost.
        rise = np.abs(motion.points[away + 1 :, 2] - motion.points[: -away - 1, 2])
        steps = 1 + np.flatnonzero(is_long[1:-away] & (NEARER * rise < motion.metres[1:-away]))
        steps = steps[motion.recording[steps] == motion.recording[steps + away]]
        steps = steps[NEARER * motion.between(steps - 1, steps + away) < motion.metres[steps]]
        found[steps] = found[steps + away] = True
    return np.flatnonzero(found & is_long)


def _follow(motion: Motion, edges: Array) -> list[int]:
    """The strand of each stretch between switches: the nearest that it could continue, or else a new one."""
    starts, lasts = edges[:-1], edges[1:] - 1
    columns = (motion.points[starts], motion.clock[starts], motion.metres[starts], motion.seconds[starts])
    tails = zip(motion.points[lasts].tolist(), motion.clock[lasts].tolist(), strict=True)
    strands: list[int] = []
    # Where and when each strand was last seen, the latest last.
    seen: dict[int, tuple[list[float], float]] = {}
    for head, time, metres, seconds, tail in zip(*(each.tolist() for each in columns), tails, strict=True):
        strand, nearest, pace = len(strands), metres, metres / max(seconds, 1) / SLOWER
        for other, (place, then) in seen.items():
            if (apart := math.dist(head, place)) < min(nearest, pace * max(time - then, 1)):
                strand, nearest = other, apart
        if seen.pop(strand, None) is None and len(seen) == OPEN_STRANDS:
            del seen[next(iter(seen))]
        seen[strand] = tail
        strands.append(strand)
    return strands


def _parallel(motion: Motion, strands: list[Array]) -> Iterator[tuple[Array, int]]:
    """Those that run beside a longer or a moving one, and are too long for jumps."""
    strands = sorted((rows for rows in strands if len(rows) >= VISITS), key=len, reverse=True)
    moves = [np.quantile(motion.between(rows, rows[:1]), 0.9) > GHOST_M for rows in strands]
    main: list[Array] = []
    for number in np.argsort(np.logical_not(moves), kind="stable"):
        rows = strands[number]
        beside = next((other for other in main if other[0] < rows[-1] and rows[0] < other[-1]), None)
        is_long, recurs = len(rows) > LONGEST_EXCURSION, (np.diff(rows) > 1).sum() >= VISITS - 1
        if beside is None:
            main += [rows] if moves[number] else []
        elif not moves[number] and (is_long or recurs):
            yield rows, GHOST
        elif is_long and recurs and _keeps_apart(motion, rows):
            yield rows, 1 + number


def _keeps_apart(motion: Motion, rows: Array) -> bool:
    """Whether the switches are far longer than the way made meanwhile, which a fast bird's or an echo's are not."""
    left = np.flatnonzero(np.diff(rows) > 1)
    switch = np.median(motion.metres[rows[left] + 1])
    speed = np.median(motion.between(rows[:-1], rows[1:]) / np.maximum(np.diff(motion.clock[rows]), 1))
    made_meanwhile = np.median(motion.between(rows[left] + 1, rows[left + 1] - 1))
    return bool(
        switch > ECHO_S * speed and (switch > SLOWER * made_meanwhile or len(left) > LONGEST_EXCURSION)
    )
