"""Measures whether clusters last as data grows: python -m benchmarks.lasting_clusters FILE...

Each file has one id a track, and a `label` column. docs/scheduling.md explains the figures.
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.metrics import adjusted_rand_score

from clustering.engine import pipeline
from clustering.engine.analysis.correspondence import corresponding_clusters
from clustering.engine.settings import Settings
from clustering.formats.loading import load_tracks
from clustering.formats.options import ReadOptions
from clustering.tracks.arrays import Array, Tracks
from clustering.tracks.cleaning.options import CleaningOptions

EARLY_SHARE = 0.9


def recluster(tracks: Tracks, old: Array, settings: Settings) -> tuple[Array, Array]:
    """Each track's cluster before the others came, or -1, and its cluster afterwards."""
    first = pipeline.cluster(tracks.take(old), settings)
    before, prior = np.full((2, len(tracks)), -1)
    before[old], prior[old] = first.labels, np.where(first.outliers, -1, first.labels)
    labels = pipeline.cluster(tracks, settings, earlier=prior).labels
    continued = corresponding_clusters(labels, before)
    return before, np.array([continued.get(label, first.k + label) for label in labels])


def measure(path: Path, settings: Settings) -> str:
    tracks, _ = load_tracks([path], ReadOptions(), CleaningOptions(as_is=True))
    truth = np.array([attributes["label"] for attributes in tracks.attributes])
    fresh = pipeline.cluster(tracks, settings)
    early = np.argsort(tracks.time_spans()[0], kind="stable")[: int(EARLY_SHARE * len(tracks))]
    before, after = recluster(tracks, early, settings)
    found = 0
    for label in np.unique(truth):
        without, with_it = recluster(tracks, np.flatnonzero(truth != label), settings)
        main = np.bincount(with_it[truth == label]).argmax()
        is_its_own = (truth[with_it == main] == label).mean() > 0.5
        found += bool(main not in without and is_its_own)
    cells = [
        path.name.split(".")[0],
        settings.seed,
        len(tracks),
        f"{before.max() + 1} → {len(set(after))}",
        f"{(before == after)[early].mean():.1%}",
        f"{adjusted_rand_score(truth, after):.3f}",
        f"{adjusted_rand_score(truth, fresh.labels):.3f}",
        f"{found} of {len(set(truth))}",
    ]
    return f"| {' | '.join(map(str, cells))} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    print(
        "| Set | Seed | Tracks | Clusters | Kept | ARI | Fresh ARI | Held-back labels found |\n"
        + "|---" * 8
        + "|"
    )
    for file in arguments.files:
        print(measure(file, Settings(seed=arguments.seed)), flush=True)
