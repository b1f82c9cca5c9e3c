"""The feature sets that describe where a track goes."""

from typing import Self

import numpy as np

from clustering.engine.archive import Arrays
from clustering.engine.features.dtw import warping_distances
from clustering.engine.features.flow import draw_centres, flows
from clustering.engine.fitted import Fitted
from clustering.engine.linear_algebra import distance_profile, squared_distances, unit_length
from clustering.engine.preprocessing.batch import Batch
from clustering.engine.preprocessing.resampling import POINTS
from clustering.tracks.arrays import Array

REFERENCES = 128
ROUTE_STEPS = np.linspace(0, POINTS - 1, 22).round().astype(int)


class RouteFeatures(Fitted):
    references: Array  # (REFERENCES, POINTS, 3) paths
    centres: Array  # (3, cells); see `flow`

    @classmethod
    def fit(cls, sample: Batch) -> Self:
        centres = draw_centres(sample["place"], np.random.default_rng(sample.settings.seed))
        return cls(references=sample["place"][:REFERENCES], centres=centres)

    def transform(self, batch: Batch) -> Arrays:
        paths = [place[:, ROUTE_STEPS] for place in (batch["place"], self.references)]
        headings = [unit_length(np.diff(path, axis=1)) for path in paths]
        ends = [path[:, [0, -1]].reshape(len(path), -1) for path in paths]
        return {
            "flow": flows(batch["place"], self.centres),
            "ends": ends[0],
            "near_ends": distance_profile(np.sqrt(squared_distances(*ends))),
            "heading": distance_profile(warping_distances(*headings)),
        }
