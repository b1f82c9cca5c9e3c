"""Runs experiments on labelled sets, and scores them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from clustering.engine.analysis.scores import label_scores
from clustering.engine.learned.training import one_thread_per_operation
from clustering.engine.settings import MAX_K, By
from clustering.engine.sources import TRAINING_TRACKS, shuffled_order
from clustering.errors import InputError
from clustering.experiments.comparisons import EXPERIMENTS, Trial
from clustering.tracks.arrays import Tracks


class Score(NamedTuple):
    experiment: str
    tracks: str
    method: str
    seed: int
    purity: float
    kl: float
    ari: float
    nmi: float


def labelled_sample(tracks: Tracks, column: str, name: str) -> Tracks:
    """The tracks that have a label. Some rivals compare every pair, so a large set is sampled."""
    rows = [i for i in shuffled_order(tracks, 0) if tracks.attributes[i].get(column)][:TRAINING_TRACKS]
    classes = len({tracks.attributes[i][column] for i in rows})
    if not 2 <= classes <= min(MAX_K, len(rows) // 2):
        raise InputError(
            f"{name} has {classes} classes among {len(rows)} tracks in the column {column}. "
            "Name a column with two classes or more, and several tracks in each, with --label."
        )
    return tracks.take(rows)


def run_experiments(
    sets: Mapping[str, Tracks], column: str, by: By, names: Sequence[str], seeds: int
) -> Iterator[Score]:
    for set_name, tracks in sets.items():
        classes, truth = np.unique([values[column] for values in tracks.attributes], return_inverse=True)
        for seed in range(seeds):
            trial = Trial(tracks, by, len(classes), seed)
            for name in names:
                with one_thread_per_operation():
                    for method, labels in EXPERIMENTS[name](trial):
                        yield Score(name, set_name, method, seed, **label_scores(truth, labels))
