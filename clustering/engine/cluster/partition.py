"""The last stage: from each track's features and match to its cluster, for a given or a chosen k."""

from typing import Literal, Self

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from clustering.engine.archive import Arrays
from clustering.engine.cluster.hierarchy import family_merges, variant_counts
from clustering.engine.cluster.kmeans import KMeansPartition
from clustering.engine.fitted import Fitted
from clustering.engine.recipes import Recipe
from clustering.engine.stages import Progress, ignore_progress
from clustering.errors import InputError
from clustering.tracks.arrays import Array
from clustering.tracks.spans import groups_of

# K-means within a route sees at most this many of its tracks.
ROUTE_SAMPLE = 1000
# K-means has too few landmarks to keep more clusters than this apart.
MOST_SETTLED = 50
NO_GROUP_SCORE = 1.01

OutlierRule = Literal["routes", "likeness", "isolation", "no_groups"]


class Partition(Fitted):
    # What makes an outlier: being on no route; failing the likeness screen, or being isolated in the
    # features; the latter alone; or, where the tracks fall into no groups, being any track.
    outliers_by: OutlierRule
    # Each route's first part. Without routes, all tracks are route 0.
    first_parts: Array
    # By first part, the K-means that chooses among it and the parts after it.
    k_means: dict[int, KMeansPartition]
    # Each part's cluster.
    labels: Array
    evidence: Array  # rows of (k, score)

    @classmethod
    def fit(
        cls,
        features: Array,
        matches: Array,
        k: int | None,
        recipe: Recipe,
        progress: Progress,
        earlier: Array | None = None,
    ) -> Self:
        """Fits on shuffled tracks. `earlier` (n,) is each one's cluster in an earlier run, or -1."""
        passing = np.flatnonzero(matches["outlier_score"] <= 1)
        if k is None and not len(passing):
            return cls._of_one_group("routes" if recipe.finds_routes else "no_groups", None)
        if recipe.finds_routes and len(passing):
            if found := cls._of_routes(features[passing], matches["route"][passing], k, recipe, progress):
                return found._with_flows_settled(features[passing], matches[passing], recipe)
        elif recipe.likeness_limit and len(passing):
            before = None if earlier is None else earlier[passing]
            try:
                k_means = KMeansPartition.fit(features[passing], k, recipe, progress, before)
            except InputError:
                pass
            else:
                is_cloud = k is None and len(k_means.centres) == 1 and np.median(matches["cost"][passing]) > 1
                return cls._of_one_group("no_groups" if is_cloud else "likeness", k_means)
        # There is no screen, or k is more than the tracks that pass it can fill.
        return cls._of_one_group("isolation", KMeansPartition.fit(features, k, recipe, progress, earlier))

    @classmethod
    def _of_one_group(cls, outliers_by: OutlierRule, k_means: KMeansPartition | None) -> Self:
        return cls(
            outliers_by=outliers_by,
            first_parts=np.zeros(1, int),
            k_means={0: k_means} if k_means else {},
            labels=np.arange(len(k_means.centres) if k_means else 1),
            evidence=k_means.evidence if k_means else np.empty((0, 2)),
        )

    @classmethod
    def _of_routes(
        cls, features: Array, routes: Array, k: int | None, recipe: Recipe, progress: Progress
    ) -> Self | None:
        groups, numbers = groups_of(routes), np.unique(routes)
        count, k = len(groups), k or len(groups)
        centres = np.array([features[rows].mean(axis=0) for rows in groups])
        pairs, costs = family_merges(centres, np.array([*map(len, groups)]))
        if (parts := variant_counts(features, groups, k) if k > count else np.ones(count, int)) is None:
            return None
        k_means, firsts = {}, parts.cumsum() - parts
        for i in np.flatnonzero(parts > 1):
            try:
                k_means[int(firsts[i])] = KMeansPartition.fit(
                    features[groups[i][:ROUTE_SAMPLE]], int(parts[i]), recipe, ignore_progress
                )
            except InputError:
                return None
            progress(i / count)
        merged = pairs[: max(count - k, 0)].T
        links = coo_array((np.ones(merged.shape[1]), tuple(merged)), (max(k, count),) * 2)
        first_parts = np.zeros(numbers.max() + 1, int)
        first_parts[numbers] = firsts
        explained = np.cumsum(costs[::-1]) / max(costs.sum(), 1e-12)
        return cls(
            outliers_by="routes",
            first_parts=first_parts,
            k_means=k_means,
            labels=connected_components(links, directed=False)[1],
            evidence=np.column_stack([np.arange(2, count + 1), explained]),
        )

    def _with_flows_settled(self, features: Array, matches: Array, recipe: Recipe) -> Self:
        """No place pins a flow down, so at another k, K-means may move the edges between clusters of flows."""
        if self.labels.max() == len(self.evidence):
            return self
        labels = self.assign(features, matches)["label"]
        loose = np.setdiff1d(labels, labels[~matches["is_flow"]])
        rows = np.isin(labels, loose)
        if not 2 <= len(loose) <= min(MOST_SETTLED, rows.sum() // 10):
            return self
        k_means = KMeansPartition.fit(features[rows], len(loose), recipe, ignore_progress, labels[rows])
        first_parts, pooled = self.first_parts.copy(), len(self.labels)
        first_parts[matches["route"][rows]] = pooled
        kept = {part: each for part, each in self.k_means.items() if part in first_parts}
        changes = {
            "first_parts": first_parts,
            "k_means": kept | {pooled: k_means},
            "labels": np.r_[self.labels, loose],
        }
        return self.model_copy(update=changes)

    def largest_first(self, features: Array, matches: Array) -> Self:
        """With the clusters numbered by how many of these tracks they have, outliers apart."""
        found, count = self.assign(features, matches), self.labels.max() + 1
        members, tracks = (
            np.bincount(found["label"], weights, count) for weights in (found["outlier_score"] <= 1, None)
        )
        ranks = np.argsort(np.lexsort([-tracks, -members]))
        # A part with no tracks is no cluster, and gives any that it is nearest to later to the last one.
        return self.model_copy(
            update={"labels": np.minimum(ranks, np.count_nonzero(tracks) - 1)[self.labels]}
        )

    def assign(self, features: Array, matches: Array) -> Arrays:
        """Each track's label, firmness and outlier score, and an offset that is least for its cluster's centre."""
        by_routes = self.outliers_by == "routes"
        routes = matches["route"] if by_routes else np.zeros(len(matches), int)
        parts, rivals = (self.first_parts.take(each, mode="clip") for each in (routes, matches["runner_up"]))
        # A track between two routes of one family is in no doubt.
        is_sure = (matches["runner_up"] >= 0) & (self.labels[parts] == self.labels[rivals])
        firmness = np.where(is_sure | (not by_routes), 1.0, matches["firmness"])
        scores = matches["outlier_score"].astype(float) * (self.outliers_by != "isolation")
        offsets = matches["cost"].astype(float)
        for rows in groups_of(parts):
            if k_means := self.k_means.get(parts[rows[0]]):
                found = k_means.assign(features[rows])
                parts[rows] += found["label"]
                firmness[rows], offsets[rows] = np.minimum(firmness[rows], found["firmness"]), found["offset"]
                if not by_routes:
                    scores[rows] = np.maximum(scores[rows], found["outlier_score"])
        if self.outliers_by == "no_groups":
            scores, firmness = np.maximum(scores, NO_GROUP_SCORE), np.zeros(len(scores))
        return {"label": self.labels[parts], "firmness": firmness, "outlier_score": scores, "offset": offsets}
