"""The time that a feed covers, which is what trips a day are counted over."""

import numpy as np

from clustering.tracks.arrays import DAY_S, Array

# The feed was off during a silence of over a day that is also this many times the mean.
OUTAGE = 20


def covered_periods(starts: Array) -> Array:
    """Rows of first and last seconds, from the times at which trips start. Some of those may be NaN.

    A day of a feed that rests at night is a whole day, so each period gains the hours at which no trip ever starts.
    """
    if not len(times := np.sort(starts[~np.isnan(starts)])):
        return np.empty((0, 2))
    gaps, clock = np.diff(times), np.sort(times % DAY_S)
    # A capped mean is not thrown by one wrong clock.
    usual = np.minimum(gaps, np.quantile(gaps, 0.99, method="lower")).mean() if len(gaps) else 0
    outages = np.flatnonzero(gaps > max(DAY_S, OUTAGE * usual))
    night = np.diff(clock, append=clock[0] + DAY_S).max()
    return np.column_stack([times[np.r_[0, outages + 1]] - night / 2, times[np.r_[outages, -1]] + night / 2])


def covered_days(starts: Array) -> float:
    return float(np.diff(covered_periods(starts)).sum() / DAY_S)
