"""Working out which columns make up a table's times, and how to read them."""

import re
from collections.abc import Iterable
from itertools import takewhile
from typing import get_args

import polars as pl

from clustering.formats.options import NO_COLUMN, DayOrder, QuestionError, TimeUnit
from clustering.formats.parsing.dates import depends_on_order, orders_shown, readings
from clustering.formats.parsing.numbers import parse_numbers
from clustering.formats.parsing.time_zones import zone_in_cell
from clustering.formats.parsing.times import COMPACT, PER_SECOND, date_texts, parse_times
from clustering.formats.schema.column_names import plain, split_brackets
from clustering.formats.schema.plan import CLOCK, DATE_AND_TIME, Plan, filled
from clustering.formats.schema.time_names import named_unit, named_zone, names_an_unknown_zone
from clustering.formats.table import Table, as_text, visible_columns
from clustering.time_zones import fixed_offset

_DATE_PARTS = ("year", "month", "day")
_CLOCK_PARTS = ("hour", "minute", "second")

_ZONE_NAMES = "(utc|gmt|tz|timezone|zone)(offset|ofst)(hours|hrs|minutes|min)?|timezone|tz"


def plan_times(plan: Plan, table: Table, head: pl.DataFrame, glance: pl.DataFrame) -> None:
    """`head` is the first rows, and `glance` is a sample of rows spread more widely."""
    _find_time_by_values(plan, head)
    plan.time_unit, plan.time_format = plan.options.time_unit, plan.options.time_format
    _settle_columns(plan, glance)
    times = plan.times(glance)
    if not (plan.time_format or plan.time_unit) and times is not None:
        plan.time_format = _ordinal_format(filled(times))
    if not plan.time_format:
        plan.schema.day_order = _day_order(plan, glance, table)
    _settle_zone(plan, glance)


def _find_time_by_values(plan: Plan, head: pl.DataFrame) -> None:
    """Where no name suggests a time, take the column whose values are dates with times, and keep changing."""
    if plan.column("time") or plan.options.time_column or not plan.schema.adjustable:
        return
    pattern = r"\d\d:\d\d" if plan.column("date") else DATE_AND_TIME
    owners = plan.roles.get("id", [])[:1]
    objects = head.n_unique(owners) if owners else 1
    found = [
        column
        for column in plan.spare(head)
        if as_text(head[column]).str.contains(pattern).sum() > len(head) / 2
        and head.n_unique([*owners, column]) > max(len(head) / 4, objects)
    ]
    if len(found) > 1:
        question = f"In {plan.schema.file}, more than one column could hold the time."
        raise QuestionError(question, "time_column", [*found, NO_COLUMN])
    if found:
        plan.roles["time"] = found


def _ordinal_format(times: pl.Series) -> str | None:
    """For dates that are a year and its day, as in 2019344. A count of seconds would run past day 366."""
    for clock, codes in (("", ""), (r" \d\d:\d\d", " %H:%M"), (r" \d\d:\d\d:\d\d", " %H:%M:%S")):
        if len(times) and times.str.contains(rf"^(19|20)\d\d([0-2]\d\d|3[0-6]\d){clock}$").all():
            return f"%Y%j{codes}"
    return None


def _dates_by_values(plan: Plan, glance: pl.DataFrame) -> list[str]:
    """The columns that are named and filled like the date of a time of day."""
    named = (
        each
        for each in plan.spare(glance)
        if re.fullmatch(r"(?!.*(birth|captur|deploy|start|end|up)).*date.*", plain(each))
    )
    return [
        each
        for each in named
        if as_text(glance[each]).str.contains(r"^\d+[-/. ]\w+[-/. ]\d+$|^\d{8}$").sum() > len(glance) / 2
    ]


def _has_clock(dates: pl.Series) -> bool:
    """Whether the dates carry times other than midnight."""
    return as_text(dates).str.contains(r"[1-9]\d?:\d\d|:[1-9]\d|:0[1-9]").any()


def _by_name(glance: pl.DataFrame) -> dict[str, str]:
    by_name = {plain(column): column for column in visible_columns(glance)}
    shortened = (("min", "minute"), ("sec", "second"))
    return by_name | {full: by_name[short] for short, full in shortened if short in by_name}


def _clock_unit(plan: Plan, column: str, values: pl.Series) -> TimeUnit | None:
    """The unit of a time that counts from its date's midnight. None for 123000, meaning 12:30."""
    numbers = parse_numbers(values, decimal_comma=plan.decimal_comma).drop_nulls()
    unit = plan.options.time_unit or named_unit(column)
    if len(numbers) <= len(values) / 2 or unit == "excel-days":
        return None
    # A row of totals may be among them.
    if (numbers / PER_SECOND[unit or "s"]).is_between(0, 86400).sum() < 0.8 * len(numbers):
        return None
    is_no_clock = (numbers % 100 > 60) | (numbers % 10_000 >= 6000)
    if not unit and is_no_clock.sum() > len(numbers) / 10:
        question = f"Column {column!r} of {plan.schema.file} has numbers that are no times of day, such as"
        raise QuestionError(
            f"{question} {numbers.filter(is_no_clock)[0]:g}. What do they count?",
            "time_unit",
            list(PER_SECOND),
        )
    return unit


def _settle_columns(plan: Plan, glance: pl.DataFrame) -> None:
    roles, options, file = plan.roles, plan.options, plan.schema.file
    time = plan.column("time")
    values = filled(glance[time]) if time else pl.Series(dtype=pl.String)
    clock_only = values.str.contains(CLOCK).sum() > len(values) / 2
    digits = values.str.contains(r"^(\d{1,6}(\.\d+)?|\d\d\.\d\d\.\d\d)$").sum() > len(values) / 2
    if (
        clock_only
        and "date" not in roles
        and not options.date_column
        and len(dates := _dates_by_values(plan, glance)) == 1
    ):
        roles["date"] = dates
    date, by_name = plan.column("date"), _by_name(glance)
    # Whether a column, or a year, month and day, give the day and no more.
    is_day = not _has_clock(glance[date]) if date else by_name.keys() >= set(_DATE_PARTS)
    if time and len(values) and not clock_only and is_day:
        plan.clock_unit = _clock_unit(plan, time, values)
        clock_only = bool(plan.clock_unit)
        digits &= not options.time_unit and named_unit(time) in (None, "h")
    if time and date and not (options.time_column and options.date_column):
        if options.date_column is None and len(values) and not (clock_only or digits):
            del roles["date"]
        elif not is_day:
            del roles["date" if options.time_column else "time"]
    if digits:
        plan.clock_digits = next((n for n in (2, 4) if (values.str.len_chars() <= n).all()), 6)
    if is_day and options.time_column != NO_COLUMN and (clock_only or digits or not time):
        if not date:
            plan.date_parts = [by_name[name] for name in _DATE_PARTS]
        if not time:
            plan.clock_parts = [by_name[name] for name in takewhile(by_name.__contains__, _CLOCK_PARTS)]
    if "date" in roles or plan.date_parts or not time:
        if options.time_column == NO_COLUMN and not options.date_column:
            roles.pop("date", None)
        return
    if clock_only:
        question = (
            f"Column {time!r} of {file} has times of day, such as {values[0]}, but their date is unclear."
        )
        raise QuestionError(
            f"{question} Name the date's column, or set the time column to none to keep file order.",
            "date_column",
            [column for column in visible_columns(glance) if column != time],
        )
    if not (options.time_unit or options.time_format or _ordinal_format(values)) and len(values):
        numbers = parse_numbers(values, decimal_comma=plan.decimal_comma).drop_nulls()
        if len(numbers) > len(values) / 2:
            plan.times_are_numbers = not values.str.contains(COMPACT).all()
            plan.time_unit = _time_unit(plan, time, numbers, values[0])
        if values.str.contains(r"^\d[.,]\d{1,5}E\+\d+$").all():
            question = f"A spreadsheet has rounded the times of {file} to values such as {values[0]}."
            raise QuestionError(f"{question} Export them in full, or do without.", "time_column", [NO_COLUMN])


def _time_unit(plan: Plan, column: str, numbers: pl.Series, example: str) -> TimeUnit | None:
    """The unit that the column's name states; None leaves it to the size of the numbers."""
    file, named = plan.schema.file, named_unit(column)
    # The unit, if any, in which they are all dates from 2001 to 2039.
    dated = next(
        (
            unit
            for unit in ("s", "ms", "us", "ns")
            if (numbers / PER_SECOND[unit]).is_between(1e9, 2.2e9).all()
        ),
        None,
    )
    if named and dated and named != dated:
        question = f"Column {column!r} of {file} is named as in {named}, but {example} is a date in {dated}."
        raise QuestionError(question, "time_unit", [dated, named])
    if not named and numbers.is_between(20_000, 80_000).all():
        question = f"Times in {file} such as {example} could be seconds or a spreadsheet's days."
        raise QuestionError(question, "time_unit", ["excel-days", "s"])
    if (numbers / PER_SECOND[named or "s"]).is_between(0, 10**7).all():
        if not named and split_brackets(column)[1] and not named_zone(column):
            question = f"Column {column!r} of {file} names no known unit of time. Which is it in?"
            raise QuestionError(question, "time_unit", get_args(TimeUnit))
        unit = "seconds" if named in (None, "s") else named
        plan.schema.notes.append(f"Times such as {example} were read as {unit} from the start of 1970.")
    return named


def _settle_zone(plan: Plan, glance: pl.DataFrame) -> None:
    """Picks the time zone. One in the column's name overrides the user's, as one in the values does."""
    given = plan.options.timezone or plan.layout.timezone
    plan.zone, plan.zone_is_assumed = given or "UTC", not given
    plan.zone_offset = fixed_offset(plan.zone)
    for column in filter(None, (plan.column("time"), *plan.clock_parts[:1], plan.column("date"))):
        if named := named_zone(column):
            (plan.zone, plan.zone_offset), plan.zone_is_assumed = named, False
            return
        if "local" in column.casefold():
            break
        if not given and names_an_unknown_zone(column):
            times = plan.times(glance)
            if times is not None and parse_times(times, plan.schema.day_order, plan.time_unit)[1].any():
                question = f"Which time zone does {column!r} in {plan.schema.file} mean?"
                raise QuestionError(f"{question} Give a name such as Europe/London.", "timezone", [])
    if not plan.layout.timezone and (found := _zone_column(plan, glance)):
        plan.zone_column, plan.zone_is_assumed = found, False
        plan.schema.notes.append(f"Times were read in the zone that column {found!r} gives.")


def _zone_column(plan: Plan, glance: pl.DataFrame) -> str | None:
    """A column of zones or offsets, beside times that name none."""
    named = [column for column in plan.spare(glance) if re.fullmatch(_ZONE_NAMES, plain(column))]
    named += [
        each
        for each in plan.spare(glance)
        if plain(each) == "offset" and filled(glance[each]).str.contains(r"^[-+]\d\d:\d\d$").all()
    ]
    if not named or (times := plan.times(glance)) is None:
        return None
    if not parse_times(times, plan.schema.day_order, plan.time_unit, plan.time_format)[1].any():
        return None
    for column in named:
        values = filled(glance[column]).unique()
        if len(values) and all(map(zone_in_cell, values)):
            return column
        if len(values) and not plan.options.timezone:
            question = f"Column {column!r} of {plan.schema.file} has values such as {min(values)}."
            raise QuestionError(f"{question} Which time zone are the times in?", "timezone", [])
    return None


def _day_order(plan: Plan, glance: pl.DataFrame, table: Table) -> DayOrder | None:
    """The order that the dates prove, looking through the whole file if need be."""

    def dates(frames: Iterable[pl.DataFrame]) -> Iterable[list[str]]:
        for frame in frames:
            times = plan.times(frame)
            yield [] if times is None else date_texts(times)

    if not (first := next(iter(dates([glance])))):
        return None
    if given := plan.options.day_order or plan.layout.day_order:
        proven = orders_shown(first, given)
        if not proven or given in proven:
            return given
        if plan.options.day_order:
            question = f"The dates of {plan.schema.file} cannot be {given}."
            raise QuestionError(question, "day_order", sorted(proven))
    example, shown = None, set()
    for texts in dates(table.frames()):
        example = example or next(filter(depends_on_order, texts), None)
        if shown := orders_shown(texts):
            break
    if len(shown) == 1 or not example:
        return next(iter(shown), None)
    problem = (
        "has dates in both orders"
        if shown
        else f"has dates such as {example}, which read in more than one way"
    )
    question = f"{plan.schema.file} {problem}. Which part comes first?"
    raise QuestionError(question, "day_order", sorted(shown or readings(example)))
