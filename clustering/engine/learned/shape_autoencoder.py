"""The shape autoencoder's stage: from 100 similarities to a short code."""

from typing import Self

from clustering.engine.archive import Arrays
from clustering.engine.fitted import Fitted
from clustering.engine.learned.convolutional import apply_network, fit_network
from clustering.engine.preprocessing.batch import Batch
from clustering.engine.stages import Progress
from clustering.tracks.arrays import Array


class ShapeEncoder(Fitted):
    centre: Array  # (1, 100) the mean similarities
    weights: Arrays

    @classmethod
    def fit(cls, batch: Batch, progress: Progress) -> Self:
        similarities = batch["similarities"][:, None]
        centre = similarities.mean(axis=0)
        weights = fit_network(similarities - centre, batch.recipe.code_size, batch, progress)
        return cls(centre=centre, weights=weights)

    def transform(self, batch: Batch, progress: Progress) -> Arrays:
        inputs = batch["similarities"][:, None] - self.centre
        return {"surf": apply_network(self.weights, inputs, batch.recipe.code_size, batch, progress)}
