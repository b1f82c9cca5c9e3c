"""Each experiment, as the labels that its contestants give to one set of tracks."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from sklearn.cluster import KMeans

from clustering.engine import pipeline
from clustering.engine.cluster.partition import Partition
from clustering.engine.encoding import Encoder
from clustering.engine.features.fusion import Fusion
from clustering.engine.matches import MATCH
from clustering.engine.preprocessing.batch import Batch
from clustering.engine.recipes import FEATURE_SET_TITLES, Recipe
from clustering.engine.settings import By, Method, Settings
from clustering.engine.sources import shuffled_order
from clustering.engine.stages import ignore_progress
from clustering.experiments import rivals
from clustering.tracks.arrays import Array, Tracks
from clustering.tracks.simulation import turned_at_random


@dataclass(frozen=True)
class Trial:
    """Tracks to be put into k clusters. Labels are given in the order of the tracks."""

    tracks: Tracks
    by: By
    k: int
    seed: int

    @cached_property
    def order(self) -> Array:
        return shuffled_order(self.tracks, self.seed)

    @cached_property
    def published(self) -> Batch:
        return self._trained("paper")[1]

    @cached_property
    def ours(self) -> Batch:
        return self._fused[1]

    @cached_property
    def _fused(self) -> tuple[Encoder, Batch]:
        return self._trained("fused")

    @cached_property
    def _matches(self) -> Array:
        encoder, batch = self._fused
        return pipeline.fit_screen(encoder.kept(batch), encoder, ignore_progress)[1]

    @cached_property
    def rotated(self) -> "Trial":
        # Once every track is turned at random, only its shape can say what it is.
        return replace(self, tracks=turned_at_random(self.tracks, self.seed), by="shape")

    def k_means(self, features: Array) -> Array:
        return self.unshuffled(KMeans(self.k, n_init=10, random_state=self.seed).fit_predict(features))

    def own_partition(self, features: Array, recipe: Recipe) -> Array:
        matches = self._matches if recipe.keep_distances else np.zeros(len(features), MATCH)
        partition = Partition.fit(features, matches, self.k, recipe, ignore_progress)
        return self.unshuffled(partition.assign(features, matches)["label"])

    def unshuffled(self, labels: Array) -> Array:
        return labels[np.argsort(self.order)]

    def _trained(self, method: Method) -> tuple[Encoder, Batch]:
        settings = Settings(by=self.by, method=method, seed=self.seed)
        return Encoder.fit_transform(self.tracks.take(self.order), settings)


Results = Iterator[tuple[str, Array]]


def methods(trial: Trial) -> Results:
    batch = trial.published
    yield "SURF code", trial.k_means(batch["surf"])
    yield "Temporal code", trial.k_means(batch["gru"])
    yield "DTW", trial.unshuffled(rivals.dtw_labels(batch, trial.k))
    yield "MFA-style", trial.k_means(rivals.mfa_code(batch))
    yield "Stitched codes", trial.k_means(np.hstack([batch["surf"], batch["gru"]]))
    yield "Fused, as published", trial.own_partition(batch["features"], batch.recipe)
    yield "Fused, ours", trial.own_partition(trial.ours["features"], trial.ours.recipe)


def rotation(trial: Trial) -> Results:
    for pose, posed in (("upright", trial), ("rotated", trial.rotated)):
        batch = posed.published
        yield f"SURF code, {pose}", posed.k_means(batch["surf"])
        yield f"Image autoencoder, {pose}", posed.k_means(rivals.image_code(batch))
        yield f"Temporal code, {pose}", posed.k_means(batch["gru"])
        yield f"Ours by {posed.by}, {pose}", posed.own_partition(posed.ours["features"], posed.ours.recipe)


def similarity(trial: Trial) -> Results:
    for pose, posed in (("upright", trial), ("rotated", trial.rotated)):
        batch = posed.published
        yield f"Full matrix, {pose}", posed.k_means(rivals.similarity_matrix(batch))
        yield f"100 references, {pose}", posed.k_means(batch["similarities"])
        yield f"Reduced code, {pose}", posed.k_means(batch["surf"])


def ablation(trial: Trial) -> Results:
    whole = trial.ours.recipe

    def fused_with(recipe: Recipe) -> Array:
        batch = replace(trial.ours, recipe=recipe)
        features = Fusion.fit(batch, ignore_progress).transform(batch, ignore_progress)["features"]
        return trial.own_partition(features, recipe)

    yield "Everything", trial.own_partition(trial.ours["features"], whole)
    for left_out in whole.weights:
        weights = {name: weight for name, weight in whole.weights.items() if name != left_out}
        yield f"Without: {FEATURE_SET_TITLES[left_out]}", fused_with(replace(whole, weights=weights))
    for alone in ("surf", "gru"):
        yield f"Only: {FEATURE_SET_TITLES[alone]}", fused_with(replace(whole, weights={alone: 1}))
    if whole.finds_routes:
        yield (
            "K-means without routes",
            trial.own_partition(trial.ours["features"], replace(whole, finds_routes=False)),
        )
    yield "Fusion left untrained", fused_with(replace(whole, training_steps=0))
    yield (
        "No whitening or smoothing",
        trial.own_partition(trial.ours["features"], replace(whole, refine=False)),
    )


EXPERIMENTS: dict[str, Callable[[Trial], Results]] = {
    "methods": methods,
    "rotation": rotation,
    "similarity": similarity,
    "ablation": ablation,
}
