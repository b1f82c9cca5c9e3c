"""What a model keeps once some of the tracks that it was trained on are deleted, and how it works again.

Every stage of an encoder holds tracks: as references, as cells' centres, or in axes that they span. So all of it
goes, and one is trained on the tracks that are left. Its features are translated into the stored ones, which
the partition and people's corrections rely on.
"""

from typing import Self

import numpy as np

from clustering.engine.cluster.kmeans import SAME, KMeansPartition
from clustering.engine.cluster.landmarks import choose_landmarks, nearest
from clustering.engine.cluster.likeness import LikenessScreen
from clustering.engine.cluster.partition import Partition
from clustering.engine.encoding import Encoder
from clustering.engine.features.translation import Translation
from clustering.engine.fitted import Fitted
from clustering.engine.model import Model
from clustering.engine.parallel import one_blas_thread
from clustering.engine.recipes import Recipe
from clustering.engine.routes.route_map import RouteMap
from clustering.engine.settings import Settings
from clustering.tracks.arrays import Array, Tracks
from clustering.tracks.spans import groups_of

# K-means' landmarks are drawn again from so many of the tracks that are left.
CANDIDATES = 20_000


class UntrainedModel(Fitted):
    """A model without its encoder, or a likeness screen, which is made of what that gives."""

    settings: Settings
    recipe: Recipe
    route_map: RouteMap | None
    partition: Partition

    @classmethod
    def of(cls, model: Model) -> Self:
        return cls(
            settings=model.encoder.settings,
            recipe=model.encoder.recipe,
            route_map=model.screen if isinstance(model.screen, RouteMap) else None,
            partition=model.partition,
        )

    @one_blas_thread()
    def trained(self, sample: Tracks, features: Array) -> Model:
        """On shuffled tracks, the first of which are the run's own and have these stored `features`."""
        encoder, batch = Encoder.fit_transform(sample, self.settings, recipe=self.recipe)
        encoded, own = encoder.kept(batch), slice(len(features) or None)
        # With none stored, the new features stand for themselves.
        ours = encoded["features"][own]
        translation = Translation.fit(ours, features if len(features) else ours)
        limit = self.recipe.likeness_limit
        return Model(
            encoder=encoder.model_copy(update={"translation": translation}),
            screen=LikenessScreen.fit(encoded["signature"][own], limit) if limit else self.route_map,
            partition=self.partition,
        )


@one_blas_thread()
def with_landmarks_among(partition: Partition, features: Array, matches: Array) -> Partition:
    """K-means' landmarks are tracks' features. They are drawn again from these shuffled ones."""
    if partition.outliers_by != "isolation":
        passing = matches["outlier_score"] <= 1
        features, matches = features[passing], matches[passing]
    features, routes = (
        features[:CANDIDATES],
        matches["route"][:CANDIDATES] * (partition.outliers_by == "routes"),
    )
    parts = partition.first_parts.take(routes, mode="clip")
    rows = {int(parts[own[0]]): own for own in groups_of(parts)}
    k_means = {
        part: _redrawn(each, features[rows.get(part, slice(0))]) for part, each in partition.k_means.items()
    }
    return partition.model_copy(update={"k_means": k_means})


def _redrawn(k_means: KMeansPartition, features: Array) -> KMeansPartition:
    scaled = (features - k_means.centre) / k_means.scale
    whitened = scaled @ k_means.whitening
    neighbours, landmarks = scaled[_drawn(scaled, k_means.neighbours)], whitened[:0]
    if len(k_means.smoothed) and len(features):
        typical = whitened[k_means.assign(features)["outlier_score"] <= 1]
        landmarks = typical[_drawn(typical, k_means.landmarks)]
    smoothed = k_means.settled(landmarks) if len(landmarks) else landmarks
    # Fewer tracks lie further apart, which makes none of them odder.
    limit = max(k_means.outlier_distance, choose_landmarks(neighbours, 1)[1] if len(neighbours) else 0)
    changes = {
        "neighbours": neighbours,
        "landmarks": landmarks,
        "smoothed": smoothed,
        "outlier_distance": limit,
    }
    return k_means.model_copy(update=changes)


def _drawn(rows: Array, before: Array) -> Array:
    """As many as `before` has: first those that are in it, since they include the rare groups."""
    if not (len(rows) and len(before)):
        return np.empty(0, int)
    return np.argsort(nearest(rows, before, 1)[1][:, 0] > SAME, kind="stable")[: len(before)]
