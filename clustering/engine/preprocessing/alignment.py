"""Makes tracks that may count as alike run the same way: same direction, handedness and starting point.

Each track takes the variant of itself that is nearest to a reference. The references are first made
consistent with each other, nearest first. No fixed rule ("north to south") is used, because any such rule
cuts through the routes that lie on its edge.
"""

import numpy as np

from clustering.engine.linear_algebra import squared_distances
from clustering.engine.parallel import map_chunks
from clustering.engine.preprocessing.resampling import POINTS
from clustering.engine.settings import Settings
from clustering.tracks.arrays import Array

REFERENCES = 300
# A figure whose ends are nearer than this share of its length is a loop, which could start anywhere.
LOOP_GAP = 0.03
# Starting a loop elsewhere has to fit this many times better, in squared distance, to be believed.
RESTART_PENALTY = 3


class Variants:
    """The ways to read a track: the orders of its points (v, POINTS), and which of them are mirrored."""

    def __init__(self, settings: Settings) -> None:
        steps = np.arange(POINTS)
        starts = range(POINTS - 1) if settings.compares_figures else [0]
        ways = [
            ((steps + start) % (POINTS - 1) if start else steps)[::direction]
            for start in starts
            for direction in (1, -1)[: 1 + settings.either_direction]
        ]
        sides = 1 + settings.mirror
        self.orders = np.repeat(ways, sides, axis=0)
        self.mirrored = np.tile([False, True][:sides], len(ways))
        self.for_open_tracks = len(self.orders) // len(starts)

    def applied(self, curves: Array, chosen: Array) -> Array:
        """Figures (n, POINTS), complex, or anything else (n, POINTS, ...), each read in its chosen way."""
        reordered = curves[np.arange(len(curves))[:, None], self.orders[chosen]]
        return (
            np.where(self.mirrored[chosen, None], reordered.conj(), reordered)
            if curves.ndim == 2
            else reordered
        )

    def references(self, curves: Array) -> Array:
        curves = curves[:REFERENCES].copy()
        if not self._has_choice(curves).any():
            return curves
        cost, chosen = np.full(len(curves), np.inf), np.zeros(len(curves), int)
        waiting, newest = np.ones(len(curves), bool), 0
        candidates = self._candidates(curves)
        for _ in range(len(curves)):
            waiting[newest] = False
            curves[[newest]] = self.applied(curves[[newest]], chosen[[newest]])
            new_cost, new_choice = self._best(candidates, curves[[newest]])
            closer = waiting & (new_cost < cost)
            cost[closer], chosen[closer] = new_cost[closer], new_choice[closer]
            newest = int(np.where(waiting, cost, np.inf).argmin())
        return curves

    def choose(self, curves: Array, references: Array) -> Array:
        """For each curve, the index of its variant that is nearest to any reference."""
        chosen, rows = np.zeros(len(curves), int), np.flatnonzero(self._has_choice(curves))
        if len(rows):
            choices = map_chunks(
                lambda some: self._best(self._candidates(curves[rows[some]]), references)[1], len(rows), 64
            )
            chosen[rows] = np.concatenate(choices)
        return chosen

    def _has_choice(self, curves: Array) -> Array:
        return self._counts(curves) > 1

    def _counts(self, curves: Array) -> Array:
        if len(self.orders) == self.for_open_tracks:
            return np.full(len(curves), self.for_open_tracks)
        is_loop = np.abs(curves[:, -1] - curves[:, 0]) < LOOP_GAP * np.abs(np.diff(curves)).sum(axis=1)
        return np.where(is_loop, len(self.orders), self.for_open_tracks)

    def _candidates(self, curves: Array) -> tuple[Array, Array]:
        """Every allowed variant of every curve, and the table (n, v) of which are allowed."""
        allowed = np.arange(len(self.orders)) < self._counts(curves)[:, None]
        rows, variants = np.nonzero(allowed)
        return self.applied(curves[rows], variants), allowed

    def _best(self, candidates: tuple[Array, Array], references: Array) -> tuple[Array, Array]:
        curves, allowed = candidates
        costs = np.full(allowed.shape, np.inf)
        if curves.ndim == 2:
            costs[allowed] = 1 - np.abs(curves @ references.conj().T).max(axis=1) / POINTS
        else:
            flat = [array.reshape(len(array), -1) for array in (curves, references)]
            costs[allowed] = squared_distances(*flat).min(axis=1)
        costs = np.maximum(costs, 0) + 1e-14
        costs[:, self.for_open_tracks :] *= RESTART_PENALTY
        return costs.min(axis=1), costs.argmin(axis=1)
