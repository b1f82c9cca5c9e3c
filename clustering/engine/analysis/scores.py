"""How good a clustering is. Labels are read only here, after the clustering is finished."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from sklearn import metrics

from clustering.engine.results import Clustering
from clustering.tracks.arrays import Array

SILHOUETTE_TRACKS = 2000
SCORED_TRACKS = 100_000
MOST_CLASSES = 500


def label_scores(truth: Sequence[str] | Array, labels: Array) -> dict[str, float]:
    """Purity, ARI, NMI, and the KL divergence of the class shares that the clusters imply from the true ones."""
    table = metrics.cluster.contingency_matrix(truth, labels)
    true_shares = table.sum(axis=1) / len(labels)
    # Each cluster counts as its majority class.
    shares = np.bincount(table.argmax(axis=0), table.sum(axis=0), len(table)) / len(labels)
    found = shares > 0
    return {
        "purity": float(table.max(axis=0).sum() / len(labels)),
        "kl": float(shares[found] @ np.log(shares[found] / true_shares[found])),
        "ari": float(metrics.adjusted_rand_score(truth, labels)),
        "nmi": float(metrics.normalized_mutual_info_score(truth, labels)),
    }


def column_scores(labels: Array, attributes: Sequence[Mapping[str, str]], column: str) -> dict[str, Any]:
    """`label_scores` over the tracks that have a value in the column."""
    labelled = [i for i, values in enumerate(attributes) if values.get(column)]
    classes, truth = np.unique([attributes[i][column] for i in labelled], return_inverse=True)
    return {
        "column": column,
        "classes": len(classes),
        "tracks": len(labelled),
        **label_scores(truth, labels[labelled]),
    }


def silhouette(result: Clustering) -> float | None:
    sample = result.order[~result.outliers[result.order]][:SILHOUETTE_TRACKS]
    if not 1 < len(np.unique(result.labels[sample])) < len(sample):
        return None
    return float(metrics.silhouette_score(result.features[sample], result.labels[sample]))


def score_clustering(
    result: Clustering, attributes_of: Callable[[Array], Sequence[Mapping[str, str]]]
) -> dict[str, Any]:
    """The silhouette, and the scores against every attribute that sorts tracks into classes, best first.

    `attributes_of` gives those of some tracks, by their indices.
    """
    attributes = attributes_of(rows := result.order[:SCORED_TRACKS])
    columns = []
    for column in sorted({name for values in attributes for name in values}):
        values = [value for each in attributes if (value := each.get(column))]
        if 1 < len(set(values)) <= min(MOST_CLASSES, len(values) / 2):
            columns.append(column_scores(result.labels[rows], attributes, column))
    return {"silhouette": silhouette(result), "columns": sorted(columns, key=lambda scores: -scores["ari"])}
