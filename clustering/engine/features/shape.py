"""The feature sets that describe a track's figure, free of place, turn and size."""

from typing import Self

import numpy as np

from clustering.engine.archive import Arrays
from clustering.engine.features.dtw import warping_distances
from clustering.engine.fitted import Fitted
from clustering.engine.linear_algebra import (
    as_channels,
    distance_profile,
    phase,
    squared_distances,
    unit_length,
)
from clustering.engine.preprocessing.batch import Batch, sized
from clustering.tracks.arrays import Array

REFERENCES = 128


def _footprint(figures: Array) -> Array:
    """How a figure lies about its centre, whatever its turn, its start and its number of laps."""
    radii, bearings, headings = np.abs(figures), phase(figures), phase(np.diff(figures))
    circling = (headings * phase(figures[:, 1:] + figures[:, :-1]).conj()).imag
    lobes = [np.abs((radii**2 * bearings**count).mean(axis=1)) for count in (1, 2, 3, 4)]
    sides = [np.abs((headings**count).mean(axis=1)) for count in (2, 3, 4, 6)]
    return np.column_stack(
        [_soft_histogram(radii, 0, 2.2, 10), _soft_histogram(circling, -1, 1, 6), *lobes, *sides]
    )


def _soft_histogram(values: Array, low: float, high: float, bins: int) -> Array:
    places = ((values.clip(low, high) - low) / (high - low) * (bins - 1)).astype(np.float32)
    shares: Array = np.exp(-0.5 * (places[..., None] - np.arange(bins, dtype=np.float32)) ** 2).mean(axis=1)
    return np.sqrt(shares)


def _ranks(distances: Array) -> Array:
    # Rounding keeps the order steady where the figures are the same.
    return np.argsort(np.argsort(distances.round(4), axis=1, kind="stable"), axis=1)


def _headings(figures: Array) -> Array:
    return phase(np.gradient(figures, axis=1))


def _best_turns(ours: Array, theirs: Array) -> Array:
    """Procrustes: the turn that lays each reference best onto each track."""
    return phase(ours @ theirs.conj().T)


def _outline_distances(ours: Array, theirs: Array) -> Array:
    outlines = [as_channels(figure, 0.7 * _headings(figure)) for figure in (ours, theirs)]
    return warping_distances(outlines[0], outlines[1], _best_turns(ours, theirs))


def _fattened(figures: Array) -> Array:
    """Figures stretched halfway to being as wide as long, which brings out a thin one's detail."""
    moment = (figures**2).mean(axis=1, keepdims=True)
    lying = figures * np.sqrt(phase(moment)).conj()
    length, width = (np.sqrt((side**2).mean(axis=1, keepdims=True)) for side in (lying.real, lying.imag))
    return sized(lying.real / np.sqrt(length + 1e-9) + 1j * lying.imag / np.sqrt(width + 0.03))


class ShapeFeatures(Fitted):
    references: Array  # (REFERENCES, POINTS) figures

    @classmethod
    def fit(cls, sample: Batch) -> Self:
        return cls(references=sample["figure"][:REFERENCES])

    def transform(self, batch: Batch) -> Arrays:
        figures = [(figure[:, ::2] + figure[:, 1::2]) / 2 for figure in (batch["figure"], self.references)]
        headings = [_headings(figure) for figure in figures]
        # Slight bends count for more than their size: they are all that tells near-straight tracks apart.
        curvatures = [
            np.arcsinh(np.angle(heading[:, 1:] * heading[:, :-1].conj()) / 0.05) for heading in headings
        ]
        footprints = map(_footprint, (batch["figure"], self.references))
        outline = _outline_distances(*figures)
        return {
            "outline": distance_profile(outline),
            "fat_outline": distance_profile(_outline_distances(*map(_fattened, figures))),
            "outline_ranks": unit_length(1 / (_ranks(outline) + 5)),
            "footprint": distance_profile(np.sqrt(squared_distances(*footprints))),
            "bends": distance_profile(
                warping_distances(as_channels(headings[0]), as_channels(headings[1]), _best_turns(*figures))
            ),
            "curvature": distance_profile(
                warping_distances(*(curvature[..., None] for curvature in curvatures))
            ),
        }
