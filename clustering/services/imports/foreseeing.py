"""What importing some previewed positions would give."""

from collections.abc import Sequence
from typing import NamedTuple

from clustering.models import Dataset, Upload
from clustering.services.imports.rebuilding import TrackRebuild
from clustering.tracks.arrays import Tracks
from clustering.tracks.cleaning.building import build_tracks
from clustering.tracks.cleaning.options import CleaningOptions
from clustering.tracks.cleaning.report import ImportReport
from clustering.tracks.positions import Positions


class Outcome(NamedTuple):
    tracks: Tracks
    report: ImportReport
    thresholds: dict[str, float]
    # The dataset's trips that the positions continue.
    continued: int = 0


def foresee(
    dataset: Dataset, uploads: Sequence[Upload], positions: Positions, cleaning: CleaningOptions
) -> Outcome:
    """Other cleaning would rebuild the whole dataset, which takes too long, so then the positions are judged alone."""
    if not len(positions) or cleaning != CleaningOptions(**dataset.cleaning_options):
        built = build_tracks([positions], cleaning)
        return Outcome(built.tracks, built.report(), built.thresholds)
    rebuild = TrackRebuild(dataset, cleaning, uploads[0].pk, positions)
    tracks, thresholds = [], dict[str, float]()
    for batch in rebuild.batches():
        tracks.append(batch.tracks)
        thresholds = thresholds or batch.built.thresholds
    joined = Tracks.from_parts(
        [each[i] for each in tracks for i in range(len(each))],
        [name for each in tracks for name in each.object_ids],
    )
    return Outcome(
        joined,
        rebuild.reports[uploads[0].pk],
        thresholds,
        0 if uploads[0].imported else rebuild.replaced_count,
    )
