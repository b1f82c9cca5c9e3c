"""What the motion in a table's positions shows about how its times and speeds were read."""

from typing import get_args

import numpy as np

from clustering.formats.options import IN_SI, NO_COLUMN, QuestionError, SpeedUnit
from clustering.formats.parsing.times import PER_SECOND
from clustering.formats.schema.column_names import name_and_unit
from clustering.formats.schema.plan import Plan
from clustering.tracks.arrays import DAY_S, Array
from clustering.tracks.buffers import windows
from clustering.tracks.cleaning.clocks import rollovers
from clustering.tracks.geodesy import EARTH_RADIUS_M, unit_vectors
from clustering.tracks.positions import Positions
from clustering.tracks.spans import changes

CHECKED_ROWS, FEWEST_STEPS = 30_000, 15
# Headway is measured over so many steps, which two, three or four sources that take turns all divide.
STRIDE = 12
# In m/s: faster than a satellite, slower than a glacier, and slower than whatever counts time from its own start.
ABSURDLY_FAST, ABSURDLY_SLOW, SLOW_FOR_A_COUNTER = 10_000, 1e-4, 0.4
# A step shows the speed if it is this long, and its two reported speeds differ this little.
SHORTEST_STEP_M, STEADY = 20, 0.15
# Reported speeds over the positions' speeds: what leaves a unit in place, what fits another, and what is tight.
KEPT_UNIT, OTHER_UNIT, TIGHT = (0.7, 1.45), (0.93, 1.07), 1.15
# A winding or halting way is longer than the straight line, but not this many times within so many seconds.
BRIEF_S, BEYOND_WINDING = 30, 1.7
HOUR_S, NOISE_M = 3600, 10


class _Steps:
    """Some valid rows, by object and then in file order."""

    def __init__(self, positions: Positions, rows: Array) -> None:
        used, label_of = np.unique(positions.label_of[rows], return_inverse=True)
        names = [(label.file, label.key) for label in map(positions.labels.__getitem__, used.tolist())]
        numbers = {name: number for number, name in enumerate(names)}
        objects = np.array([numbers[name] for name in names], int)[label_of]
        order = objects.argsort(kind="stable")
        self.objects, self.samples = objects[order], positions.samples[rows[order]]
        self.points = EARTH_RADIUS_M * unit_vectors(self.samples["lat"], self.samples["lon"])

    def over(self, stride: int) -> tuple[Array, Array]:
        """The metres and seconds from each row to the one `stride` on; NaN where that is another object's."""
        own = np.where(self.objects[stride:] == self.objects[:-stride], 1, np.nan)
        metres = np.linalg.norm(self.points[stride:] - self.points[:-stride], axis=1)
        return metres * own, (self.samples["time"][stride:] - self.samples["time"][:-stride]) * own


def check_motion(positions: Positions, plan: Plan) -> None:
    """Asks about what the motion contradicts, or mends it where the motion shows how."""
    steps = _Steps(positions, np.flatnonzero(positions.faults[:CHECKED_ROWS] == 0))
    if rollovers(steps.over(1)[1]).any():
        plan.schema.notes.append(
            "The date falls back by 1,024 weeks, as an old GPS receiver's does. Cleaning puts it right."
        )
    if plan.zone_is_assumed and plan.schema.timezone:
        _check_clock_change(positions, plan.schema.file)
    if plan.schema.adjustable:
        _check_times(steps, plan)
        if (column := plan.column("speed")) and not plan.options.speed_unit:
            _check_speed_unit(steps, positions, plan, column)


def _check_times(steps: _Steps, plan: Plan) -> None:
    column, options = plan.column("time"), plan.options
    metres, seconds = steps.over(STRIDE)
    # Only rows that lead somewhere count, and not noise or a zigzag between objects.
    leads = (metres > STRIDE / 2 * steps.over(1)[0][: len(metres)]) & (np.abs(seconds) > 0)
    if not column or options.time_unit or leads.sum() < max(FEWEST_STEPS, np.isfinite(metres).sum() / 2):
        return
    speed = float(np.median(metres[leads] / np.abs(seconds[leads])))
    question = f"By column {column!r}, the objects in {plan.schema.file} would move at {speed:.2g} m/s."
    is_number = plan.times_are_numbers and not plan.time_unit
    # Slow things are logged by the minute or hour, where milliseconds come in steps such as 200 or 1,000.
    tick = np.median(np.abs(seconds[leads])) / STRIDE
    is_counter = np.nanmax(steps.samples["time"]) < 365 * DAY_S and tick >= 20 and tick % 60 > 1
    if is_number and not (SLOW_FOR_A_COUNTER if is_counter else ABSURDLY_SLOW) < speed < ABSURDLY_FAST:
        raise QuestionError(
            f"{question} What do its numbers count?", "time_unit", [*PER_SECOND, "excel-days"]
        )
    if speed > ABSURDLY_FAST and not options.time_column:
        choices = [
            *(each for each in plan.schema.available_columns if each not in plan.schema.columns.values()),
            column,
            NO_COLUMN,
        ]
        raise QuestionError(f"{question} Which column has each position's time?", "time_column", choices)


def _check_speed_unit(steps: _Steps, positions: Positions, plan: Plan, column: str) -> None:
    schema, reported = plan.schema, steps.samples["speed"].astype(float)
    ratios, interval = np.empty(0), 0.0
    # Fixes that are close together are compared over more steps.
    for stride in (1, 4, 16, 64):
        (metres, seconds), these, those = steps.over(stride), reported[stride:], reported[:-stride]
        shows = (metres > SHORTEST_STEP_M) & (np.abs(seconds) >= 2) & (np.abs(these - those) < STEADY * these)
        if shows.sum() >= max(FEWEST_STEPS, 2 * len(ratios)):
            ratios = ((these + those) / 2 * np.abs(seconds))[shows] / metres[shows]
            interval = float(np.median(np.abs(seconds[shows])))
    if not len(ratios):
        return
    low, ratio, high = np.quantile(ratios, [0.1, 0.5, 0.9])
    is_tight = high < TIGHT * low
    is_too_fast = low > (KEPT_UNIT[1] if is_tight else BEYOND_WINDING if interval <= BRIEF_S else np.inf)
    if not (is_too_fast or high < KEPT_UNIT[0]):
        return
    factors = {unit: IN_SI[unit] / IN_SI[schema.speed_unit] for unit in get_args(SpeedUnit)}
    fitting = [unit for unit, factor in factors.items() if OTHER_UNIT[0] < ratio * factor < OTHER_UNIT[1]]
    if not fitting or name_and_unit(column)[1] or (is_too_fast and high > TIGHT**2 * low):
        question = (
            f"As {schema.speed_unit}, {column!r} in {schema.file} is {ratio:.2g} times the positions' speed."
        )
        raise QuestionError(
            f"{question} Which unit is it in? If none, set the speed column to none.",
            "speed_unit",
            get_args(SpeedUnit),
        )
    schema.speed_unit = min(fitting, key=lambda unit: abs(ratio * factors[unit] - 1))
    for rows in windows(positions.samples):
        positions.samples["speed"][rows] *= factors[schema.speed_unit]
    schema.notes.append(
        f"Column {column!r} was read as {schema.speed_unit}, which is what fits the positions."
    )


def _check_clock_change(positions: Positions, file: str) -> None:
    """Asks for the zone if an object carries on while its time falls by an hour, on a night when clocks may."""
    nights = []
    for rows in windows(positions.samples):
        # Day 0 was a Thursday, and clocks change between 23:00 on Saturday and 04:00 on Sunday.
        hours = positions.samples["time"][rows] / HOUR_S - (2 * 24 + 22)
        nights.append(rows.start + np.flatnonzero((hours % (7 * 24) < 7) & (positions.faults[rows] == 0)))
    steps = _Steps(positions, np.concatenate(nights))
    metres, seconds = steps.over(1)
    falls = np.flatnonzero((seconds <= -HOUR_S / 2) & (seconds >= -HOUR_S))
    for fall in falls[changes(steps.objects[falls])][:100]:
        own = slice(*steps.objects.searchsorted(steps.objects[fall] + np.arange(2)) - [0, 1])
        usual = np.median(metres[own])
        if (
            np.count_nonzero(seconds[own] < 0) == 1
            and usual > 0
            and metres[fall] < 3 * usual + NOISE_M
            and (seconds[own] > 0).sum() > 3
        ):
            question = f"The times of {file} go back by an hour, as local times do when summer time ends."
            raise QuestionError(f"{question} Which time zone are they in?", "timezone", [])
