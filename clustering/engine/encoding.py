"""From tracks to their fused features: training the stages on a sample, and applying them to any others."""

from functools import partial
from typing import Self

from clustering.engine.archive import Arrays, flatten, unflatten
from clustering.engine.cluster.likeness import figure_signatures
from clustering.engine.features.behaviour import BehaviourFeatures
from clustering.engine.features.fusion import Fusion
from clustering.engine.features.translation import Translation
from clustering.engine.learned.gru_autoencoder import GruEncoder
from clustering.engine.learned.keypoint_matching import KeypointReferences
from clustering.engine.learned.rendering import Renderer
from clustering.engine.learned.shape_autoencoder import ShapeEncoder
from clustering.engine.learned.training import one_thread_per_operation
from clustering.engine.preprocessing.batch import Batch, Frame
from clustering.engine.recipes import Recipe, recipe_for
from clustering.engine.routes.paths import end_paces
from clustering.engine.settings import Settings
from clustering.engine.sources import Work
from clustering.engine.stages import Progress, StageRunner, ignore_progress, progress_between, run_quietly
from clustering.tracks.arrays import Tracks

Stage = Renderer | KeypointReferences | ShapeEncoder | GruEncoder | Fusion
# Each stage, with the share of its progress bar that fitting takes.
STAGES: dict[str, tuple[type[Stage], float]] = {
    "render": (Renderer, 0),
    "match": (KeypointReferences, 0),
    "shape": (ShapeEncoder, 0.9),
    "temporal": (GruEncoder, 0.9),
    "fusion": (Fusion, 0.5),
}


class Encoder(Work):
    """Every stage before K-means, with the settings and the recipe that they were trained by."""

    settings: Settings
    recipe: Recipe
    frame: Frame
    render: Renderer
    match: KeypointReferences
    shape: ShapeEncoder
    temporal: GruEncoder
    fusion: Fusion
    # Of an encoder that has replaced another; see `forgetting`.
    translation: Translation | None = None

    @classmethod
    @one_thread_per_operation()
    def fit_transform(
        cls,
        sample: Tracks,
        settings: Settings,
        run_stage: StageRunner = run_quietly,
        recipe: Recipe | None = None,
    ) -> tuple[Self, Batch]:
        """Trains on shuffled tracks. The batch has the outputs of every stage."""
        frame, arrays = Frame.fit_transform(sample, settings)
        batch = Batch(settings, recipe or recipe_for(settings), arrays)

        def work(kind: type[Stage], fitting: float, progress: Progress) -> Arrays:
            stage = kind.fit(batch, progress_between(progress, 0, fitting))
            return flatten(
                [stage.model_dump(), stage.transform(batch, progress_between(progress, fitting, 1))]
            )

        stages = {}
        for name, (kind, fitting) in STAGES.items():
            stages[name], outputs = unflatten(run_stage(name, partial(work, kind, fitting)))
            batch.arrays.update(outputs)
        return cls(settings=settings, recipe=batch.recipe, frame=frame, **stages), batch

    @one_thread_per_operation()
    def transform(self, tracks: Tracks) -> Batch:
        batch = Batch(self.settings, self.recipe, self.frame.transform(tracks, self.settings))
        for name in STAGES:
            batch.arrays.update(getattr(self, name).transform(batch, ignore_progress))
        if self.translation:
            batch.arrays["features"] = self.translation.transform(batch["features"])
        return batch

    def kept(self, batch: Batch) -> Arrays:
        """The part of a batch that clustering needs: the features, and whatever the recipe's screen reads."""
        arrays = {"features": batch["features"]}
        if self.recipe.finds_routes:
            return arrays | {"path": batch["path"], "paces": end_paces(batch["velocity"])}
        if self.recipe.likeness_limit is None:
            return arrays
        if isinstance(extractor := self.fusion.extractor, BehaviourFeatures):
            return arrays | {"signature": extractor.transform(batch)["kinematics"].astype("float32")}
        return arrays | {"signature": figure_signatures(batch["figure"])}

    def encode(self, tracks: Tracks) -> Arrays:
        return self.kept(self.transform(tracks))

    def do(self, tracks: Tracks, given: Arrays) -> Arrays:
        return self.encode(tracks)
