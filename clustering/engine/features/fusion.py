"""The fusion stage: scales the feature sets, stacks them as channels, and encodes them into one code."""

from typing import Self

import numpy as np

from clustering.engine.archive import Arrays
from clustering.engine.features.behaviour import BehaviourFeatures
from clustering.engine.features.route import RouteFeatures
from clustering.engine.features.shape import ShapeFeatures
from clustering.engine.fitted import Fitted
from clustering.engine.learned.convolutional import apply_network, fit_network
from clustering.engine.linear_algebra import principal_axes, projected, spread, typical_rows
from clustering.engine.parallel import map_chunks, map_each
from clustering.engine.preprocessing.batch import Batch
from clustering.engine.recipes import Recipe
from clustering.engine.stages import Progress
from clustering.tracks.arrays import Array

Extractor = RouteFeatures | ShapeFeatures | BehaviourFeatures
EXTRACTORS: dict[str, type[Extractor]] = {
    "route": RouteFeatures,
    "shape": ShapeFeatures,
    "behaviour": BehaviourFeatures,
}
# A feature set that varies less than this is rounding error, and is not blown up.
LEAST_SPREAD = 1e-3
# A track further than this many spreads from a set's centre is drawn in, so that it cannot bend the code.
REACH = 3.0


class Projection(Fitted):
    """Reduces one feature set to `set_size` numbers with a spread of 1."""

    centre: Array
    axes: Array
    scale: float

    @classmethod
    def fit(cls, values: Array, recipe: Recipe) -> Self:
        typical = typical_rows(values)
        centre = typical.mean(axis=0)
        centred = typical - centre
        # The published method does not turn its two codes.
        axes = (
            principal_axes(centred, recipe.set_size - 1)
            if recipe.keep_distances
            else np.eye(recipe.set_size, dtype=np.float32)
        )
        return cls(centre=centre, axes=axes, scale=max(spread(centred @ axes), LEAST_SPREAD))

    def transform(self, values: Array) -> Array:
        return projected(values - self.centre, self.axes) / self.scale


class Fusion(Fitted):
    # What adds feature sets to the two learned codes. The published method has none.
    extractor: Extractor | None
    projections: dict[str, Projection]
    weights: Arrays

    @classmethod
    def fit(cls, batch: Batch, progress: Progress) -> Self:
        recipe = batch.recipe
        extractor = kind.fit(batch) if (kind := EXTRACTORS.get(recipe.sequence)) else None
        chunks = map_chunks(lambda rows: _feature_sets(extractor, batch.take(rows)), len(batch), 250)
        sets = {name: np.concatenate([chunk[name] for chunk in chunks]) for name in recipe.weights}
        fitted = map_each(lambda values: Projection.fit(values, recipe), [*sets.values()])
        projections = dict(zip(sets, fitted, strict=True))
        weights = fit_network(_stacked(projections, sets, recipe), recipe.fused_size, batch, progress)
        return cls(extractor=extractor, projections=projections, weights=weights)

    def channels(self, batch: Batch) -> Array:
        """(n, sets, set_size), with a total variance of about 1 shared out by the recipe's weights."""
        return _stacked(self.projections, _feature_sets(self.extractor, batch), batch.recipe)

    def transform(self, batch: Batch, progress: Progress) -> Arrays:
        chunks = map_chunks(lambda rows: self.channels(batch.take(rows)), len(batch), 250, progress)
        inputs = np.concatenate(chunks)
        code = apply_network(self.weights, inputs, batch.recipe.fused_size, batch)
        if batch.recipe.keep_distances:
            code = np.column_stack(
                [code, projected(inputs.reshape(len(batch), -1), self.weights["axes"])[:, -1]]
            )
        return {"features": code}


def _feature_sets(extractor: Extractor | None, batch: Batch) -> Arrays:
    found = batch.arrays | (extractor.transform(batch) if extractor else {})
    return {name: found[name].reshape(len(batch), -1).astype(np.float32) for name in batch.recipe.weights}


def _stacked(projections: dict[str, Projection], sets: Arrays, recipe: Recipe) -> Array:
    weights = np.array(list(recipe.weights.values()), np.float32)
    reduced = [projections[name].transform(values)[:, : recipe.set_size] for name, values in sets.items()]
    channels = np.stack(reduced, axis=1)
    excess = np.maximum(np.linalg.norm(channels, axis=2, keepdims=True) / REACH, 1)
    inputs: Array = channels * ((1 + np.log(excess)) / excess) * (weights / np.linalg.norm(weights))[:, None]
    return inputs
