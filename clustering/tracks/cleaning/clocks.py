"""Times that a device got wrong, as the rows around them in the file show."""

import numpy as np

from clustering.tracks.arrays import DAY_S, Array
from clustering.tracks.geodesy import EARTH_RADIUS_M, step_lengths, unit_vectors
from clustering.tracks.spans import bounds, changes

# GPS counts weeks in ten bits, so an old receiver's date falls back by this much.
ROLLOVER_S = 1024 * 7 * DAY_S
# A wrong date lasts at most so many rows, and is off by more than so many seconds.
LONGEST_WRONG_DATE, WRONG_BY_S = 10, DAY_S / 2
WRONG_YEAR_S = 300 * DAY_S
NOISE_M, SHORTEST_STEP_M = 100, 20


def rollovers(steps: Array) -> Array:
    """Whether each of some steps in time is one of the GPS week's rollovers, forwards or back."""
    found: Array = np.abs(np.abs(steps) - ROLLOVER_S) < DAY_S
    return found


def mended_times(samples: Array, first: Array) -> Array:
    """For rows in file order, in spans of one object and file. A time that is wrong beyond repair becomes NaN."""
    times: Array = samples["time"].copy()
    steps = np.where(first, 0, np.diff(times, prepend=np.nan))
    if not ((steps < -WRONG_BY_S) | (steps > WRONG_YEAR_S)).any():
        return times
    span, starts = first.cumsum() - 1, bounds(first)[0]
    epochs = (np.sign(np.nan_to_num(steps)) * rollovers(steps)).cumsum()
    times += ROLLOVER_S * (np.maximum.reduceat(epochs, starts)[span] - epochs)

    steps = np.where(first, 0, np.diff(times, prepend=np.nan))
    edges = np.flatnonzero(np.abs(steps) > WRONG_BY_S)
    left, back = edges[:-1], edges[1:]
    is_brief = (back - left <= LONGEST_WRONG_DATE) & ~changes(span[edges])[1:]
    is_brief &= np.abs(times[back] - times[left - 1]) < np.abs(steps[left]) / 10
    left, back = left[is_brief], back[is_brief]
    before, inside, after = (
        EARTH_RADIUS_M * unit_vectors(samples["lat"][rows], samples["lon"][rows])
        for rows in (left - 1, left, back)
    )
    detour = np.linalg.norm(inside - before, axis=1) + np.linalg.norm(after - inside, axis=1)
    is_on_the_way = detour <= 2 * np.linalg.norm(after - before, axis=1) + NOISE_M
    is_wrong, wrong_until = np.zeros(len(times), bool), 0
    for start, end in zip(left[is_on_the_way].tolist(), back[is_on_the_way].tolist(), strict=True):
        # The good rows between two wrong dates look just as odd beside those.
        if start > wrong_until:
            is_wrong[start:end], wrong_until = True, end
    for number in np.unique(span[np.abs(steps) > WRONG_YEAR_S]).tolist():
        own = slice(*span.searchsorted([number, number + 1]))
        is_wrong[own] |= _in_other_years(samples[own], times[own])
    # Neighbours show nothing in a file whose other rows are not in time order either.
    others = np.flatnonzero(~is_wrong & ~np.isnan(times))
    goes_back = (np.diff(times[others]) < 0) & ~changes(span[others])[1:]
    times[is_wrong & ~np.isin(span, span[others[1:][goes_back]])] = np.nan
    return times


def _in_other_years(samples: Array, times: Array) -> Array:
    """The rows far from most in time, if the object just takes its next step each time that years pass."""
    metres, leaps = step_lengths(samples["lat"], samples["lon"]), np.abs(np.diff(times)) > WRONG_YEAR_S
    usual = np.median(metres)
    goes_on = (
        usual > SHORTEST_STEP_M and (np.abs(metres[leaps] - usual) < usual / 2).all() and leaps.mean() < 0.4
    )
    found: Array = (np.abs(times - np.nanquantile(times, 0.5, method="lower")) > WRONG_YEAR_S) & goes_on
    return found
