from dataclasses import dataclass

from clustering.engine.assignment import Assignment
from clustering.engine.model import Model
from clustering.tracks.arrays import Array


@dataclass(frozen=True)
class Clustering(Assignment):
    representatives: Array  # (k,) the index of each cluster's most central track; empty if all are outliers
    k_evidence: Array  # rows of (k, score), where the best scores 1
    order: Array  # (n,) the shuffled order in which the engine saw the tracks
    model: Model

    @property
    def k(self) -> int:
        return len(self.representatives)
