"""The feature set that describes how a track moves."""

from typing import Self

import numpy as np

from clustering.engine.archive import Arrays
from clustering.engine.fitted import Fitted
from clustering.engine.preprocessing.batch import Batch
from clustering.engine.preprocessing.kinematics import split_measures
from clustering.engine.preprocessing.resampling import POINTS


class BehaviourFeatures(Fitted):
    use_climb: bool

    @classmethod
    def fit(cls, sample: Batch) -> Self:
        # Climb would split tracks by whether they have an altitude, unless nearly all of them do.
        return cls(use_climb=bool(np.isfinite(split_measures(sample["kinematics"])["climb"]).mean() > 0.9))

    def transform(self, batch: Batch) -> Arrays:
        velocity = batch["velocity"]
        speeds = np.abs(velocity)
        cruise = np.maximum(np.quantile(speeds, 0.9, axis=1), speeds.mean(axis=1))[:, None] + 1e-6
        profile = speeds.reshape(len(batch), 9, -1).mean(axis=2) / cruise
        reached, travelled = (
            np.cumsum(np.insert(steps, 0, 0, axis=1), axis=1) for steps in (velocity, speeds)
        )
        direct = [
            np.abs(reached[:, span:] - reached[:, :-span]).sum(axis=1)
            / ((travelled[:, span:] - travelled[:, :-span]).sum(axis=1) + 1e-9)
            for span in (POINTS // 4, POINTS - 1)
        ]
        measures = split_measures(batch["kinematics"]) | {
            "profile": profile,
            "trend": profile @ np.linspace(-1, 1, 9)[:, None],
            "straightness": np.sqrt(np.maximum(1 - np.stack(direct, axis=1), 0)),
        }
        measures["climb"] = np.nan_to_num(measures["climb"]) * self.use_climb
        weighted = [
            measures[name] * weight / np.sqrt(measures[name].shape[1])
            for name, weight in batch.recipe.kinematics_weights.items()
        ]
        return {"kinematics": np.hstack(weighted)}
