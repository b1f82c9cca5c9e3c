from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from clustering.engine.assignment import Assignment
from clustering.tracks.arrays import Array

if TYPE_CHECKING:
    from clustering.engine.model import Model


@dataclass(frozen=True)
class Grouping(Assignment):
    representatives: Array  # (k,) the index of each cluster's most central track; empty if all are outliers
    order: Array  # (n,) the shuffled order in which the engine saw the tracks
    route_rules: dict[str, Any]  # see `RouteMap.described_rules`; empty if the clusters are no routes

    @property
    def k(self) -> int:
        return len(self.representatives)


@dataclass(frozen=True)
class Clustering(Grouping):
    """With all that was learned on the way."""

    k_evidence: Array  # rows of (k, score), where the best scores 1
    model: "Model"
