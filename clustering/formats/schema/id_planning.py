"""Which column names the object. The names propose one, and the motion checks it."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from clustering.formats.options import NO_COLUMN, QuestionError
from clustering.formats.parsing.numbers import is_blank, parse_degrees
from clustering.formats.parsing.times import parse_times
from clustering.formats.schema.column_names import plain
from clustering.formats.schema.column_roles import candidates, is_device_id, is_sure_id
from clustering.formats.schema.evidence import track_is_course
from clustering.formats.schema.plan import Plan
from clustering.formats.table import PART, as_text
from clustering.tracks.arrays import Array
from clustering.tracks.spans import bounds, changes

CHECKED_ROWS = 50_000
# What programs call a track that nobody named. It says nothing about objects in other files.
_UNNAMED = r"(?i)^(new |my )?(track|route|path|line|activity|untitled|active log)[\s#_-]*\d*$"
_PLACEHOLDER = r"(?i)^(0+|-1|-9+|unk|unknown|undefined|unassigned|unnamed|default|not ?set|tbd|x+)$"
_AIRCRAFT_TYPE = r"^[A-Z]{1,2}\d{2,3}[A-Z]?$"
# In degrees: about 30 m, which is more than a receiver's noise.
NOISE = 0.0003


def plan_ids(plan: Plan, first: pl.DataFrame) -> None:
    rows, is_open = first.head(CHECKED_ROWS), not plan.options.id_column
    if (column := plan.column("id")) and is_open:
        if (
            plan.schema.adjustable
            and "id" not in plan.layout.columns
            and (better := _better_id(plan, rows, column))
        ):
            plan.roles["id"] = [better]
            if plan.column("trip") == better:
                del plan.roles["trip"]
            plan.schema.notes.append(f"Column {better!r} tells the objects apart, and {column!r} does not.")
        elif as_text(first[column]).null_count() == len(first):
            del plan.roles["id"]
    column = plan.column("id")
    plan.local_ids = not column
    if column:
        _check_values(plan, first, column)
    elif is_open and plan.schema.adjustable and PART not in first.columns and "position" not in plan.roles:
        _ask_if_several(plan, rows)


class _Path:
    """The rows with a place and a time, by object and then by time. Places are complex, in the table's own units."""

    def __init__(self, plan: Plan, rows: pl.DataFrame) -> None:
        self.rows, times, column = rows, plan.times(rows), plan.column("id")
        seconds = np.full(len(rows), np.nan)
        if times is not None:
            seconds = parse_times(times, plan.schema.day_order, plan.time_unit, plan.time_format)[0]
        lat, lon = (parse_degrees(rows[plan.roles[role][0]]).to_numpy() for role in ("lat", "lon"))
        places, owners = lon + 1j * lat, _group_numbers(rows[column]) if column else np.zeros(len(rows), int)
        order = np.flatnonzero(np.isfinite(seconds) & np.isfinite(places) & (places != 0))
        self.order = order = order[np.lexsort((seconds[order], owners[order]))]
        self.places, self.owners, self.seconds = places[order], owners[order], seconds[order]
        self.within = np.diff(self.owners) == 0
        self.steps = np.abs(np.diff(self.places))[self.within]

    def groups(self, column: str) -> Array:
        """Numbers that differ where the object or the column does."""
        groups: Array = self.owners * (len(self.rows) + 1) + _group_numbers(self.rows[column])[self.order]
        return groups

    def takes_turns(self, column: str, average: Callable[[Array], Any] = np.mean) -> bool:
        """Whether the column's values alternate over time, as the ids of several objects would."""
        groups = self.groups(column)
        count, switches = len(np.unique(groups)), np.count_nonzero(np.diff(groups))
        if switches <= count or len(groups) < 2 * count:
            return False
        # Animals in a herd are too close for the test below, but their ids alternate on nearly every row.
        if switches > 0.95 * len(groups) >= 10 * count and parse_degrees(self.rows[column]).is_null().all():
            return True
        # Grouping by a real id shortens the steps between positions; grouping by a satellite count lengthens them.
        order = groups.argsort(kind="stable")
        own_steps = np.abs(np.diff(self.places[order]))[np.diff(groups[order]) == 0]
        return bool(0 < average(own_steps) < average(self.steps) / 2)

    def leaps_between(self, column: str) -> bool:
        """Whether the column's values follow each other, each somewhere else."""
        switches = (np.diff(self.groups(column)) != 0)[self.within]
        is_seldom = 0 < switches.sum() < len(switches) / 5
        return bool(is_seldom and np.median(self.steps[switches]) > 5 * np.median(self.steps[~switches]) > 0)

    def zigzags(self) -> bool:
        """Whether a dozen steps in a row hardly get further than one, though they are more than noise."""
        if len(self.steps) <= 2 * 12:
            return False
        return bool(
            (step := np.median(self.steps)) > NOISE
            and np.median(np.abs(self.places[12:] - self.places[:-12])) < 2 * step
        )

    def is_in_several_places_at_once(self) -> bool:
        """Rows that share a time only because the clock is coarse lead from one moment to the next instead."""
        starts, _ = bounds(changes(self.seconds))
        within = self.steps[np.diff(self.seconds) == 0]
        onward = np.abs(np.diff(self.places[starts])).sum()
        return bool(
            len(within) > len(self.order) / 10 and np.median(within) > NOISE and within.sum() > 2 * onward
        )


def _better_id(plan: Plan, rows: pl.DataFrame, column: str) -> str | None:
    others = _possible_ids(plan, rows)
    rivals = [other for other in others if candidates("id", [other])]
    unnamed = is_blank(rows[column]) | as_text(rows[column]).str.contains(_PLACEHOLDER).fill_null(True)
    if unnamed.sum() > len(rows) / 10:
        fuller = [other for other in rivals if is_blank(rows[other]).sum() < unnamed.sum() / 2]
        if fuller and unnamed.all():
            return candidates("id", fuller)[0]
        named, nameless = rows.filter(~unnamed), rows.filter(unnamed)
        for other in fuller:
            is_alike = named.n_unique([column, other]) == named[column].n_unique() == named[other].n_unique()
            # A 0 may be one object's real id.
            is_needed = nameless[other].n_unique() > 1 or is_blank(nameless[column]).any()
            if is_alike and is_needed and other != plan.column("trip"):
                return other
    if not others or is_sure_id(column) or "position" in plan.roles:
        return None
    path = _Path(plan, rows)
    if found := [other for other in rivals if path.takes_turns(other)]:
        return candidates("id", found)[0]
    # A tag moves from bird to bird, and A320 is a type.
    may_be_shared = is_device_id(column) or (
        plain(column) == "aircraft" and as_text(rows[column]).str.contains(_AIRCRAFT_TYPE).all()
    )
    doubts = [
        other
        for other in rivals
        if may_be_shared and other != plan.column("trip") and path.leaps_between(other)
    ]
    if path.zigzags():
        doubts += [other for other in others if path.takes_turns(other, np.median)]
    if doubts:
        question = (
            f"In {plan.schema.file}, what {column!r} calls one object leaps whenever {doubts[0]!r} changes."
        )
        raise QuestionError(
            f"{question} Which column names the object?", "id_column", [*dict.fromkeys(doubts), column]
        )
    return None


def _check_values(plan: Plan, first: pl.DataFrame, column: str) -> None:
    if (
        plain(column) == "track"
        and not plan.options.id_column
        and track_is_course(first, column, plan.options) is None
    ):
        question = (
            f"Column {column!r} of {plan.schema.file} could hold courses. Which column names the object?"
        )
        raise QuestionError(question, "id_column", [column, *plan.spare(first), NO_COLUMN])
    ids = as_text(first[column].head(CHECKED_ROWS)).unique(maintain_order=True)
    if plan.layout.one_flight:
        plan.only_id = ids.drop_nulls()[0] if ids.count() == 1 else None
    plan.local_ids = not plain(column).endswith("id") and ids.str.contains(_UNNAMED).all()
    if rounded := ids.filter(ids.str.contains(r"^\d[.,]\d+E\+\d+$")).first():
        plan.schema.notes.append(
            f"A spreadsheet has rounded ids to values such as {rounded!s}; some may merge."
        )


def _ask_if_several(plan: Plan, rows: pl.DataFrame) -> None:
    path, others, file = _Path(plan, rows), _possible_ids(plan, rows), plan.schema.file
    is_several = path.is_in_several_places_at_once()
    shares_times = len(np.unique(path.seconds)) < 0.8 * len(path.seconds)
    apart = (len(np.unique(path.seconds + 1j * path.groups(other))) == len(path.seconds) for other in others)
    if others and (is_several or (shares_times and any(apart))):
        question = f"{file} has several positions at the same time. Which column names the object?"
        raise QuestionError(question, "id_column", [*others, NO_COLUMN])
    if found := [other for other in others if path.takes_turns(other)]:
        question = f"The values of {found[0]!r} in {file} take turns, as several objects would."
        choices = list(dict.fromkeys([*found, *others, NO_COLUMN]))
        raise QuestionError(f"{question} Which column names the object?", "id_column", choices)
    if is_several or path.zigzags():
        plan.schema.notes.append(
            "No column tells objects apart, so those that move at once were told apart by place."
        )
    elif others:
        plan.schema.notes.append("No column is named like an id, so all rows were read as one object.")


def _possible_ids(plan: Plan, rows: pl.DataFrame) -> list[str]:
    return [column for column in plan.spare(rows) if 1 < rows[column].n_unique() <= len(rows) / 2]


def _group_numbers(values: pl.Series) -> Array:
    return as_text(values).rank("dense").fill_null(0).cast(pl.Int64).to_numpy()
