"""The time that a feed covers, which is what trips a day are counted over."""

from typing import NamedTuple, Self

import numpy as np

from clustering.tracks.arrays import DAY_S, Array

# The feed was off during a silence of over a day that is also this many times the mean.
OUTAGE = 20


class Coverage(NamedTuple):
    """A feed that rests at night covers a whole day from its first trip to its last, so only those hours count."""

    # Rows of first and last seconds.
    periods: Array
    # The second of the day at which trips begin to start, and for how many they go on.
    morning: float = 0
    hours_s: float = DAY_S

    @classmethod
    def of(cls, starts: Array) -> Self:
        """From the times at which trips start. Some may be NaN."""
        if not len(times := np.sort(starts[~np.isnan(starts)])):
            return cls(np.empty((0, 2)))
        gaps, clock = np.diff(times), np.sort(times % DAY_S)
        # A capped mean is not thrown by one wrong clock.
        usual = np.minimum(gaps, np.quantile(gaps, 0.99, method="lower")).mean() if len(gaps) else 0
        outages = np.flatnonzero(gaps > max(DAY_S, OUTAGE * usual))
        periods = np.column_stack([times[np.r_[0, outages + 1]], times[np.r_[outages, -1]] + 1])
        night = np.diff(clock, prepend=clock[-1] - DAY_S)
        return cls(periods, clock[night.argmax()], DAY_S - night.max() + 1)

    def days_in(self, periods: Array) -> Array:
        """For each row of first and last seconds."""
        days, rest = np.divmod(periods - self.morning, DAY_S)
        lengths: Array = np.diff(days + np.minimum(rest / self.hours_s, 1))[:, 0]
        return lengths


def covered_days(starts: Array) -> float:
    """At least 1, so that a few hours' trips are not scaled up; 0 without times."""
    coverage = Coverage.of(starts)
    return max(float(coverage.days_in(coverage.periods).sum()), 1) if len(coverage.periods) else 0
