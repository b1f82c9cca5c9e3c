"""Terminals: the places where shuttles turn back and lay over, however briefly and however seldom they report."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from clustering.tracks.arrays import Array
from clustering.tracks.cleaning.habits import Point
from clustering.tracks.cleaning.motion import Motion, Thresholds
from clustering.tracks.spans import bounds, changes

# An object has turned back once it has lost this share of its greatest distance from where it last turned,
COME_BACK = 0.25
# if that distance was at least this many metres, and this many stop radii.
SHORTEST_LEG_M, SHORTEST_LEG_RADII = 1000, 5
# A terminal has this many turns and layovers, of any objects, and this many of them are layovers.
FEWEST_VISITS, FEWEST_LAYOVERS = 4, 2
# They lie within this share of the leg, and within these metres. Sparse fixes scatter them that far.
VISIT_SHARE, VISIT_METRES = 0.08, (250, 2000)
# Terminals are stored on a grid of this many metres.
GRID_M = 100
FIRST_WINDOW = 64


class Turns(NamedTuple):
    rows: Array
    # Metres from the turn before.
    legs: Array


def find_turns(motion: Motion, thresholds: Thresholds, first: Array) -> Turns:
    """The far points of all the pieces in the mask `first`. Each depends only on the positions up to its way back."""
    anchors, ends = bounds(first)
    is_long = (ends - anchors > 2) & motion.timed[motion.recording[anchors]]
    anchors, ends = anchors[is_long], ends[is_long]
    windows, found = np.full(len(anchors), FIRST_WINDOW), [Turns(anchors[:0], np.empty(0))]
    while len(anchors):
        sizes = np.minimum(windows, ends - anchors)
        piece, starts = np.repeat(np.arange(len(sizes)), sizes), sizes.cumsum() - sizes
        rows = anchors[piece] + np.arange(len(piece)) - starts[piece]
        # Whole centimetres, on a step for each piece, give every piece's running maximum in one pass.
        away = (100 * motion.between(anchors[piece], rows)).astype(np.int64)
        furthest = np.maximum.accumulate(away + (piece << 32)) - (piece << 32)
        shortest = np.maximum(
            SHORTEST_LEG_M, SHORTEST_LEG_RADII * thresholds.stop_radius[motion.recording[anchors]]
        )
        back = np.flatnonzero((away < (1 - COME_BACK) * furthest) & (furthest > 100 * shortest[piece]))
        back = back[changes(piece[back])]
        turns = rows[np.maximum.accumulate(np.where(away == furthest, np.arange(len(rows)), 0))[back]]
        found.append(Turns(turns, furthest[back] / 100))
        is_open = anchors + sizes < ends
        is_open[piece[back]], anchors[piece[back]] = True, turns
        windows *= 4
        windows[piece[back]] = np.maximum(FIRST_WINDOW, 2 * (back - starts[piece[back]]))
        anchors, ends, windows = anchors[is_open], ends[is_open], windows[is_open]
    return Turns(*map(np.concatenate, zip(*found, strict=True)))


def find_terminals(turns: Array, legs: Array, layovers: Array, known: Sequence[Point]) -> list[Point]:
    """The places of those turns (n, 3) that are habitual, or that are at terminals already known."""
    radii = np.clip(VISIT_SHARE * legs, *VISIT_METRES)
    stays = count_within(turns, radii, layovers)
    is_habitual = (stays >= FEWEST_LAYOVERS) & (stays + count_within(turns, radii, turns) >= FEWEST_VISITS)
    is_habitual |= count_within(turns, radii, np.array(known)) > 0
    return list(map(tuple, np.unique(np.round(turns[is_habitual] / GRID_M) * GRID_M, axis=0).tolist()))


def at_terminals(points: Array, terminals: Sequence[Point]) -> Array:
    return count_within(points, GRID_M, np.array(terminals)) > 0


def count_within(points: Array, radii: Array | float, others: Array) -> Array:
    if not (len(points) and len(others)):
        return np.zeros(len(points), int)
    # Imported here, since it takes as long to load as a small file takes to read.
    from scipy.spatial import KDTree

    counts: Array = KDTree(others).query_ball_point(points, radii, return_length=True)
    return counts
