"""Draws each track as a small image, with its altitude as colour."""

from itertools import pairwise
from typing import Self

import cv2
import numpy as np

from clustering.engine.archive import Arrays
from clustering.engine.fitted import Fitted
from clustering.engine.linear_algebra import as_channels
from clustering.engine.parallel import map_chunks
from clustering.engine.preprocessing.batch import Batch, posed
from clustering.engine.stages import Progress
from clustering.tracks.arrays import Array

SIZE = 96
BORDER = 14
LINE_WIDTH = 3
SUBPIXEL_BITS = 4
# Blue-green-red, from low to high. Brightness rises too, so altitude survives SURF's turn to grey.
COLOURS = [(255 - 25 * level, 140 + 16 * level, 30 + 32 * level) for level in range(8)]


def outlines(batch: Batch) -> Array:
    """The lines to draw, (n, points, 2), in pixels."""
    drawing = batch.recipe.drawing
    if drawing == "speed":
        speeds = np.abs(batch["velocity"])
        figures = np.linspace(0, 1, speeds.shape[1]) + 1j * speeds / (
            speeds.max(axis=1, keepdims=True) + 1e-9
        )
    else:
        figures = posed(batch["figure"]) if drawing == "posed" else batch["figure"]
    points = as_channels(figures.conj())
    low, high = points.min(axis=1, keepdims=True), points.max(axis=1, keepdims=True)
    extent = high - low if drawing == "stretched" else (high - low).max(axis=2, keepdims=True)
    pixels: Array = (points - (low + high) / 2) / np.maximum(extent, 1e-6) * (SIZE - 2 * BORDER) + (
        SIZE - 1
    ) / 2
    return pixels


def render(batch: Batch) -> Array:
    """Colour images (n, SIZE, SIZE, 3)."""
    # Every other point is enough at this size, and a line's cost is in its joints.
    kept = np.linspace(0, 62, 32).astype(int) if batch.recipe.drawing == "speed" else np.r_[0:32:2, 33:64:2]
    lines = np.round(outlines(batch)[:, kept] * 2**SUBPIXEL_BITS).astype(np.int32, order="C")
    altitudes = batch["timed_altitude" if batch.recipe.drawing == "speed" else "altitude"][:, kept[:-1]]
    levels = np.round(altitudes * (len(COLOURS) - 1)).astype(int)
    images = np.zeros((len(batch), SIZE, SIZE, 3), np.uint8)
    for image, line, level in zip(images, lines, levels.tolist(), strict=True):
        changes = [i for i in range(1, len(level)) if level[i] != level[i - 1]]
        for start, end in pairwise([0, *changes, len(level)]):
            colour = COLOURS[level[start]]
            cv2.polylines(
                image, [line[start : end + 1]], False, colour, LINE_WIDTH, cv2.LINE_AA, SUBPIXEL_BITS
            )
    return images


def grey_images(batch: Batch) -> Array:
    """The stage's output as images (n, SIZE, SIZE)."""
    images = np.zeros((len(batch), SIZE * SIZE + 1), np.uint8)
    np.put_along_axis(images, batch["lit_pixels"], batch["brightness"], axis=1)
    return np.ascontiguousarray(images[:, :-1]).reshape(-1, SIZE, SIZE)


class Renderer(Fitted):
    """The rendering stage, which learns nothing."""

    @classmethod
    def fit(cls, batch: Batch, progress: Progress) -> Self:
        return cls()

    def transform(self, batch: Batch, progress: Progress) -> Arrays:
        """Keeps only the lit pixels, a fraction of each image, padded with a place past the image's end."""

        def chunk(rows: slice) -> tuple[Array, Array, Array]:
            grey = cv2.cvtColor(render(batch.take(rows)).reshape(-1, SIZE * SIZE, 3), cv2.COLOR_BGR2GRAY)
            lit = np.flatnonzero(grey > 0)
            counts = np.diff(np.searchsorted(lit, np.arange(len(grey) + 1) * SIZE * SIZE))
            return (lit % (SIZE * SIZE)).astype(np.uint16), grey.ravel()[lit], counts

        places, values, counts = map(
            np.concatenate, zip(*map_chunks(chunk, len(batch), 200, progress), strict=True)
        )
        used = np.arange(counts.max()) < counts[:, None]
        lit_pixels, brightness = np.full(used.shape, SIZE * SIZE, np.uint16), np.zeros(used.shape, np.uint8)
        lit_pixels[used], brightness[used] = places, values
        return {"lit_pixels": lit_pixels, "brightness": brightness}
