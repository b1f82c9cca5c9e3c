from dataclasses import dataclass
from typing import TYPE_CHECKING

from clustering.tracks.arrays import Array

if TYPE_CHECKING:
    from clustering.engine.model import Model


@dataclass(frozen=True)
class Assignment:
    """Where each of n tracks belongs, in the order in which the tracks were given."""

    labels: Array  # (n,) from 0; in a fresh clustering, the largest cluster first
    firmness: Array  # (n,) from 0, as near to another cluster, to 1
    outlier_scores: Array  # (n,) above 1 is an outlier
    features: Array  # (n, d) the fused code
    matches: Array  # (n,) of MATCH

    @property
    def outliers(self) -> Array:
        return self.outlier_scores > 1


@dataclass(frozen=True)
class Clustering(Assignment):
    representatives: Array  # (k,) the index of each cluster's most central track; empty if all are outliers
    k_evidence: Array  # rows of (k, score), where the best scores 1
    order: Array  # (n,) the shuffled order in which the engine saw the tracks
    model: "Model"

    @property
    def k(self) -> int:
        return len(self.representatives)
