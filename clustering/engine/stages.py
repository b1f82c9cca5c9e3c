"""The engine's stages as callers see them. Importing this loads neither torch, numba nor OpenCV."""

from collections.abc import Callable
from typing import Protocol, TypeAlias

from clustering.engine.archive import Arrays
from clustering.engine.settings import Settings

STAGE_TITLES = {
    "render": "Rendering",
    "match": "SURF matching",
    "shape": "Shape autoencoder",
    "temporal": "GRU autoencoder",
    "fusion": "Fusion",
    "encode": "Encoding the rest",
    "kmeans": "K-means",
}


def stage_titles(settings: Settings) -> dict[str, str]:
    titles = STAGE_TITLES | ({"match": "SIFT matching"} if settings.detector == "sift" else {})
    return titles | ({"kmeans": "Routes, K-means"} if settings.finds_routes else {})


class Progress(Protocol):
    """Hears how far a stage is, from 0 to 1. It may raise to stop the stage."""

    def __call__(self, fraction: float, loss: float | None = None) -> None: ...


# Runs the named stage's work, or returns what that work gave before. This is where a caller adds
# a progress bar, timing or checkpoints.
StageRunner: TypeAlias = Callable[[str, Callable[[Progress], Arrays]], Arrays]


def ignore_progress(fraction: float, loss: float | None = None) -> None:
    pass


def run_quietly(name: str, work: Callable[[Progress], Arrays]) -> Arrays:
    return work(ignore_progress)


def progress_between(progress: Progress, start: float, end: float) -> Progress:
    def report(fraction: float, loss: float | None = None) -> None:
        progress(start + fraction * (end - start), loss)

    return report
