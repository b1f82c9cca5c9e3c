from dataclasses import dataclass

from clustering.tracks.arrays import Array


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
