"""How much of its log a run has taken in, so that an edit need not go through all of it again."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from clustering.models import Run
from clustering.services.corrections.stored_log import LogHead


class Checkpoint(NamedTuple):
    """Corrections go by their revisions."""

    # What told which cluster each label is: the sightings up to this key and these descriptions, at this revision.
    sighting: int
    descriptions: list[int]
    revision: int
    # The other corrections that were applied, and the clusters that they merged away.
    edits: list[int]
    merged_away: list[int]

    @classmethod
    def recognised(cls, run: Run, heads: Sequence[LogHead]) -> Self:
        descriptions = [each.revision for each in heads if each.is_description]
        return cls(_last_sighting(run), descriptions, run.series.revision, [], [])

    def still_recognises(self, run: Run, heads: Sequence[LogHead]) -> bool:
        """A description that was given in this run since points at its cluster's own tracks, and so moves nothing."""
        telling = [
            each.revision
            for each in heads
            if each.is_description and not (each.run == run.pk and each.revision > self.revision)
        ]
        return telling == self.descriptions and _last_sighting(run) == self.sighting


def _last_sighting(run: Run) -> int:
    sightings = run.series.sightings.filter(first_number=run.first_number).order_by("pk")
    return sightings.values_list("pk", flat=True).last() or 0
