"""Fits one object's newly built trips into its stored ones, so that a change reaches only the trips that it touches.

The rules pick their thresholds from whatever rows they see, and so may cut an old trip differently each time.
A stored trip therefore gives way only to a built one that has rows of the changed upload, or if it had such rows.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from clustering.services.imports.surroundings import Part, StoredTrack
from clustering.tracks.arrays import Array
from clustering.tracks.cleaning.attributes import commonest_attributes
from clustering.tracks.cleaning.periods import ALWAYS, Period, chains, within
from clustering.tracks.reasons import Reason

# Whether a row has one of these depends on the other uploads, and not on any threshold.
_REPEATS = (Reason.DUPLICATE, Reason.SAME_TIME)


class Splice(NamedTuple):
    # Masks of the built trips that are taken, and of the stored ones that they replace.
    taken: Array
    replaced: Array
    # The periods that those cover.
    periods: Array

    @classmethod
    def of(cls, built: Sequence[Period], stored: Sequence[Period], is_touched: Sequence[bool]) -> "Splice":
        """`is_touched` is for the built trips and then the stored ones. Whatever overlaps one goes with it."""
        chain, periods = chains([*built, *stored])
        chosen = np.unique(chain[np.array(is_touched, bool)])
        is_in = np.isin(chain, chosen)
        return cls(is_in[: len(built)], is_in[len(built) :], periods[chosen])

    def reasons(self, stored: Array, built: Array, moments: Array, changed: Period) -> Array:
        """For stored rows, so that those kept are exactly the rows of the dataset's tracks."""
        is_repeat = (np.isin(stored, _REPEATS) | np.isin(built, _REPEATS)) & (stored != Reason.KEPT)
        is_repeat &= (moments >= changed[0]) & (moments <= changed[1])
        freed = np.where(built == Reason.KEPT, np.uint8(Reason.STOPPED), built)
        return np.where(within(moments, self.periods), built, np.where(is_repeat, freed, stored))


def is_freed(stored: Array, built: Array, moments: Array, changed: Period) -> Array:
    """The mask of the rows that are kept now that the rows which they clashed with are gone."""
    found: Array = np.isin(stored, (*_REPEATS, Reason.JUMP)) & (built == Reason.KEPT)
    found &= (moments >= changed[0]) & (moments <= changed[1])
    return found


def refreshed_attributes(track: StoredTrack, gone: Part | None, parts: Sequence[Part]) -> dict[str, str]:
    """A track that stays loses the values that only the `gone` part gave it, and gains those that it lacks."""
    offered = [_labels_during(part, track.period) for part in parts]

    def pairs(part: Part, tally: dict[int, int]) -> set[tuple[str, str]]:
        return {pair for label in tally for pair in part.positions.labels[label].attributes}

    lost = (
        pairs(gone, _labels_during(gone, track.period)).difference(*map(pairs, parts, offered))
        if gone
        else set()
    )
    attributes = {name: value for name, value in track.attributes.items() if (name, value) not in lost}
    for part, tally in zip(parts, offered, strict=True):
        if tally and track.is_current and track.period != ALWAYS:
            attributes = commonest_attributes(part.positions.labels, tally) | attributes
    return attributes


def _labels_during(part: Part, period: Period) -> dict[int, int]:
    positions, times = part.positions, part.positions.samples["time"]
    during = (positions.faults == 0) & ((period == ALWAYS) | ((times >= period[0]) & (times <= period[1])))
    labels, counts = np.unique(positions.label_of[during], return_counts=True)
    return dict(zip(labels.tolist(), counts.tolist(), strict=True))
