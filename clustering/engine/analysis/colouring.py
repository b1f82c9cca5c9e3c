"""Colours for more routes than the palette has, chosen so that those which run side by side differ most."""

from collections.abc import Sequence

import numpy as np

from clustering.engine.traffic.corridors import evenly_spaced
from clustering.palette import every_colour
from clustering.tracks.arrays import Array

POINTS = 32
# Two routes are neighbours where they come within this share of the length of the one being coloured.
REACH = 0.15
# Colours this far apart, in weighted RGB, are hard to confuse.
DISTINCT = 110
# Red counts for little, as it does to a colour-blind reader.
CHANNEL_WEIGHTS = np.array([0.9, 1.6, 1.2])


def colour_apart(lines: Sequence[Array], colours: Sequence[str | None]) -> list[str]:
    """Fills in the missing colours, in order. `lines` are longitudes and latitudes."""
    chosen = [each or "" for each in colours]
    if all(chosen):
        return chosen
    from scipy.spatial import KDTree

    paths = evenly_spaced(lines, POINTS)[0]
    reaches = REACH * np.linalg.norm(np.diff(paths, axis=1), axis=2).sum(axis=1)
    tree, names = KDTree(paths.reshape(-1, 3)), [*dict.fromkeys([*every_colour(), *filter(None, chosen)])]
    values = np.array([list(bytes.fromhex(each[1:])) for each in names]) * CHANNEL_WEIGHTS
    squares = (values**2).sum(axis=1)
    likeness = np.exp((2 * values @ values.T - squares - squares[:, None]) / DISTINCT**2)
    rows = np.array([names.index(each) if each else -1 for each in chosen])
    for i in np.flatnonzero(rows < 0):
        near = np.concatenate(tree.query_ball_point(paths[i], reaches[i])).astype(int) // POINTS
        closeness = np.bincount(near, minlength=len(rows))[coloured := rows >= 0]
        uses = np.bincount(rows[coloured], minlength=len(names))
        by_colour = np.bincount(rows[coloured], closeness, len(names))
        # A colour is used again only when none is left, and then not by a neighbour.
        cost = likeness @ by_colour / max(by_colour.sum(), 1) + 2 * uses + 1e6 * (by_colour > 0)
        rows[i] = cost[: len(every_colour())].argmin()
    return [names[row] for row in rows]
