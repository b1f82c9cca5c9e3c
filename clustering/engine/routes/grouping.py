"""Groups of tracks that may be routes: those between the same two places, and flows that have no such places."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.cluster.hierarchy import average, fcluster
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.spatial.distance import squareform

from clustering.engine.cluster.kmeans import KMeansPartition
from clustering.engine.features.flow import draw_centres, flows
from clustering.engine.linear_algebra import principal_axes, spread
from clustering.engine.recipes import Recipe
from clustering.engine.routes.line_distances import distances_along, segments_of
from clustering.engine.routes.paths import Paths
from clustering.engine.routes.rules import RouteRules
from clustering.engine.stages import ignore_progress
from clustering.tracks.arrays import Array
from clustering.tracks.spans import groups_of

# Linkage compares every pair, so it sees at most this many tracks between two places, or of one region.
PAIR_SAMPLE, REGION_SAMPLE = 300, 1500
# Two tracks lie further apart point by point than one lies from the other's line, by about this factor.
POINTWISE = 1.2
# A flow stays whole if this share of its tracks is within the corridor.
TIGHT_SHARE = 0.9
# Flows nearer than this share of their length are one.
LEAST_LANE_SHARE = 0.015
FEWEST_FOR_K_MEANS = 30
REGION_NEIGHBOURS = 15
ENDS_WEIGHT = 0.5


def between_places(paths: Paths, ends: Array, rows: Array, rules: RouteRules) -> Iterator[list[Array]]:
    """For each two places, a group for each way that their tracks take. `ends` is from `Places.of`."""
    rows = rows[ends[rows].min(axis=1) >= 0]
    for pair in groups_of(ends[rows, 0] << 32 | ends[rows, 1]):
        yield _linked(paths, rows[pair][:PAIR_SAMPLE], rules)


def in_flows(paths: Paths, rows: Array, rules: RouteRules, recipe: Recipe) -> Iterator[list[Array]]:
    """The groups of each region: K-means parts its tracks at their gaps, and linkage cuts up what is too wide."""
    for region in _regions(paths.take(rows)):
        sample = rows[region][:REGION_SAMPLE]
        if rules.tolerance or len(sample) < FEWEST_FOR_K_MEANS:
            yield _linked(paths, sample, rules)
            continue
        features = _regional_features(paths.take(sample).points, recipe.fused_size)
        partition = KMeansPartition.fit(features, None, recipe, ignore_progress)
        groups = _distinct(
            paths, [sample[group] for group in groups_of(partition.assign(features)["label"])], rules
        )
        yield [
            part
            for group in groups
            for part in ([group] if _is_tight(paths.take(group), rules) else _linked(paths, group, rules))
        ]


def medoid(paths: Paths) -> int:
    return int(paths.separations().sum(axis=1).argmin())


def _linked(paths: Paths, rows: Array, rules: RouteRules) -> list[Array]:
    """Average linkage, cut at the corridor's width."""
    if len(rows) < 2:
        return [rows]
    some = paths.take(rows)
    allowed = POINTWISE * rules.corridor((some.lengths[:, None] + some.lengths) / 2)
    tree = average(squareform(some.separations() / allowed, checks=False))
    return [rows[group] for group in groups_of(fcluster(tree, 1, "distance"))]


def _distinct(paths: Paths, groups: list[Array], rules: RouteRules) -> list[Array]:
    """K-means knows no metres, so this joins the groups whose mean lines are all but the same."""
    means = Paths.of(
        np.array([paths.take(group).points.mean(axis=0) for group in groups]), np.ones((len(groups), 2))
    )
    same = _linked(means, np.arange(len(groups)), replace(rules, corridor_share=LEAST_LANE_SHARE))
    # Sorted rows are in the random order again.
    return [np.sort(np.concatenate([groups[i] for i in each])) for each in same]


def _is_tight(group: Paths, rules: RouteRules) -> bool:
    centre = group.take(np.array([medoid(group.take(slice(PAIR_SAMPLE)))]))
    distances = distances_along(group.points, segments_of(centre.points))
    return bool(
        np.mean(distances <= rules.corridor(np.minimum(group.lengths, centre.lengths))) >= TIGHT_SHARE
    )


def _regions(paths: Paths) -> list[Array]:
    """Sets of tracks that are chained together by lying within a track's length of each other."""
    if not len(paths):
        return []
    # Length is a coordinate too, so that a harbour's boats are not one region with the ships that pass it.
    middles = np.column_stack([paths.points.mean(axis=1), paths.lengths])
    # One track stands for each cell, or a busy route's tracks would have no neighbours but each other.
    levels = np.floor(np.log2(paths.lengths / 2))[:, None]
    keys = np.hstack([levels, middles // 2**levels])
    cells, firsts, cell_of = np.unique(keys, return_index=True, return_inverse=True, axis=0)
    lengths = paths.lengths[firsts]
    distances, those = KDTree(middles[firsts]).query(
        middles[firsts], range(1, min(REGION_NEIGHBOURS, len(cells)) + 1)
    )
    these, ranks = np.nonzero(distances <= np.minimum(lengths[:, None], lengths[those]))
    links = coo_array((np.ones(len(these)), (these, those[these, ranks])), (len(cells), len(cells)))
    return groups_of(connected_components(links, directed=False)[1][cell_of])


def _regional_features(points: Array, size: int) -> Array:
    """The flow and the ends of one region's tracks, in the region's own frame, which no far-away data can shift."""
    places = points - points.mean(axis=(0, 1))
    places /= max(spread(places.reshape(-1, 3)), 1e-9)
    # `flows` takes each step as a pair of points.
    steps = np.repeat(places, 2, axis=1)[:, 1:-1]
    sets = [flows(steps, draw_centres(places, np.random.default_rng(0))), places[:, [0, -1]].reshape(-1, 6)]
    centred = [values - values.mean(axis=0) for values in sets]
    joined = np.hstack(
        [
            values * (weight / max(spread(values), 1e-3))
            for values, weight in zip(centred, (1, ENDS_WEIGHT), strict=True)
        ],
        dtype=np.float32,
    )
    features: Array = joined @ principal_axes(joined, size)
    return features
