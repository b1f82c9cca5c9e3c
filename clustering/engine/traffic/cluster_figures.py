"""What an analyst asks of a cluster: how long, how wide, how busy, and how long it takes."""

from collections.abc import Hashable, Sequence
from statistics import median
from typing import Any, NamedTuple, Self

import numpy as np

from clustering.engine.traffic.corridors import Corridor
from clustering.tracks.arrays import Array

# A corridor is drawn from a random sample of so many tracks.
CORRIDOR_TRACKS = 100


class Figures(NamedTuple):
    """Of the tracks that are no outliers. Without times there are no durations."""

    objects: int
    length_m: float
    # The median, and the span that holds the middle 80%.
    duration_s: float | None
    duration_low_s: float | None
    duration_high_s: float | None
    # Only a route has one.
    corridor: Corridor | None

    @classmethod
    def of(
        cls, objects: Sequence[Hashable], lengths: Array, durations: Array, corridor: Corridor | None
    ) -> Self:
        """The arrays have a value for each track."""
        known = durations[~np.isnan(durations)]
        usual, low, high = np.quantile(known, [0.5, 0.1, 0.9]).tolist() if len(known) else [None] * 3
        return cls(len(set(objects)), float(np.median(lengths)), usual, low, high, corridor)

    @property
    def width_m(self) -> float | None:
        return median(self.corridor.widths.tolist()) if self.corridor else None

    def columns(self) -> dict[str, Any]:
        """As a summary has them."""
        return {name: getattr(self, name) for name in (*self._fields[:-1], "width_m")}

    def stored(self) -> dict[str, Any]:
        return self._asdict() | {
            "corridor": self.corridor and [part.round(6).tolist() for part in self.corridor]
        }

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> Self:
        figures = cls(**stored)
        return figures._replace(corridor=figures.corridor and Corridor(*map(np.array, figures.corridor)))
