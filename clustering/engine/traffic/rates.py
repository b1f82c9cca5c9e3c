"""Whether a route's new trips are more or fewer than is usual for those hours, on that kind of day."""

import numpy as np
from scipy.special import betainc

from clustering.tracks.arrays import DAY_S, Array

# The usual level is that of up to this many days before.
USUAL_DAYS = 56
# The chance that a report names any route whose traffic has not changed.
FALSE_ALARMS = 0.05
LEAST_RATIO = 1.25
# A day is comparable if the feed covers this share of the same hours.
LEAST_COVER = 0.9
# Even a timetable varies by this share from day to day.
LEAST_VARIATION = 0.1


def unusual_rates(starts: Array, clusters: Array, is_new: Array) -> dict[int, tuple[float, float]]:
    """Trips a day, now and as usual, for each cluster where they differ beyond chance.

    `starts` are local times in seconds, or NaN. `clusters` is negative for an outlier.
    """
    old = np.flatnonzero(~is_new & ~np.isnan(starts))
    if not len(old) or not (is_later := is_new & (starts > starts[old].max())).any():
        return {}
    old = old[np.argsort(starts[old])]
    times, count = starts[old], clusters.max() + 2
    observed, expected, variance = np.zeros((3, count))
    samples, seconds = [], 0.0
    first, last = starts[is_later].min(), starts[is_later].max() + 1
    for day in np.unique(starts[is_later] // DAY_S).astype(int)[-USUAL_DAYS:]:
        since, until = max(first, day * DAY_S), min(last, (day + 1) * DAY_S)
        # The days before the new period, from the latest back.
        shifts = np.arange(USUAL_DAYS) + np.ceil((since - times[-1]) / DAY_S).astype(int)
        low, high = (times.searchsorted(edge - shifts * DAY_S) for edge in (since, until))
        covered = np.minimum(until - shifts * DAY_S, times[-1] + 1) - np.maximum(
            since - shifts * DAY_S, times[0]
        )
        usable = np.flatnonzero((covered >= LEAST_COVER * (until - since)) & (high > low))
        if not len(alike := usable[_are_alike(day, day - shifts[usable])]):
            continue
        counts = np.array([np.bincount(clusters[old[low[i] : high[i]]] + 1, minlength=count) for i in alike])
        observed += np.bincount(clusters[is_later & (starts // DAY_S == day)] + 1, minlength=count)
        expected += (usual := counts.mean(axis=0))
        least = usual + (LEAST_VARIATION * usual) ** 2
        variance += np.maximum(least, counts.var(axis=0, ddof=len(alike) > 1))
        samples.append(len(alike))
        seconds += until - since
    if not seconds:
        return {}
    # Traffic that varies more than Poisson's counts for less.
    dispersion, weight = np.maximum(variance / np.maximum(expected, 1e-9), 1), np.mean(samples)
    chance = chance_of(observed / dispersion, expected * weight / dispersion, float(1 / (1 + weight)))
    is_unusual = chance < FALSE_ALARMS / max(int(np.count_nonzero(observed + expected)), 1)
    is_unusual &= np.maximum(observed, expected) >= LEAST_RATIO * np.minimum(observed, expected)
    # A part day's trips are given as they are, not scaled up.
    days = np.maximum(seconds / DAY_S, 1)
    return {int(i) - 1: (observed[i] / days, expected[i] / days) for i in np.flatnonzero(is_unusual) if i}


def chance_of(first: Array, second: Array, share: float) -> Array:
    """The two-sided binomial test that two Poisson counts have one rate. The first had this `share` of the time."""
    tails = betainc(first + 1e-9, second + 1, share), betainc(second + 1e-9, first + 1, 1 - share)
    chance: Array = np.minimum(2 * np.minimum(*tails), 1)
    return chance


def _are_alike(day: int, others: Array) -> Array:
    """The same day of the week if there are two of those, or else the same side of the weekend."""
    is_same: Array = (others - day) % 7 == 0
    # Day 0 was a Thursday.
    return is_same if is_same.sum() >= 2 else ((others + 3) % 7 >= 5) == ((day + 3) % 7 >= 5)
