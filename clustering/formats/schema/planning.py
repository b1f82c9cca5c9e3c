"""Working out how to read a table, from its column names and its first rows."""

import re
from collections.abc import Iterator
from typing import Any, get_args

import polars as pl

from clustering.formats.options import (
    IN_SI,
    NO_COLUMN,
    AltitudeUnit,
    CoordinateUnit,
    QuestionError,
    ReadOptions,
    Role,
    SpeedUnit,
)
from clustering.formats.parsing.numbers import parse_degrees, parse_numbers
from clustering.formats.providers import FLAGS, Layout
from clustering.formats.schema.column_names import name_and_unit, plain
from clustering.formats.schema.column_roles import assign_roles, find_column, recognise
from clustering.formats.schema.detected import DetectedSchema
from clustering.formats.schema.evidence import seconds_of_minutes, standing_times, track_is_course
from clustering.formats.schema.hemispheres import plan_hemispheres
from clustering.formats.schema.id_planning import plan_ids
from clustering.formats.schema.plan import Plan, filled
from clustering.formats.schema.time_planning import plan_times
from clustering.formats.table import PART, Source, Table, as_text, visible_columns

GLANCE_ROWS = 2000


def make_plan(table: Table, first: pl.DataFrame, source: Source) -> Plan:
    columns = visible_columns(first)
    options = source.options
    if table.layout:
        options = ReadOptions(timezone=options.timezone, day_order=options.day_order)
    elif table.geometry:
        # The user may prefer another time or altitude, but the geometry is the position.
        chosen = options.model_dump(
            exclude_none=True, exclude={"lat_column", "lon_column", "position_column"}
        )
        options = ReadOptions.model_validate(
            {f"{role}_column": name for role, name in table.geometry.items()} | chosen
        )
    layout = table.layout or recognise(columns)
    unfit = _unfit_columns(first, _glance(first), options)
    roles = assign_roles(_glance(first), unfit, layout, options, source.name)
    if source.shared:
        options = options.model_copy(update=dict.fromkeys(_stated_options(roles, layout)))
    if "position" not in roles:
        # Totals, repeated headers and rows with no fix say nothing about the table.
        placed = parse_degrees(first[roles["lat"][0]]).is_not_null()
        first = first.filter(placed) if placed.any() else first
    glance = _glance(first)
    schema = DetectedSchema(
        file=source.name,
        format=table.format,
        layout=layout.name or None,
        adjustable=not table.layout,
        available_columns=columns,
        altitude_unit=options.altitude_unit
        or _named_unit(roles, "altitude", AltitudeUnit, layout.altitude_unit, source.name),
        speed_unit=options.speed_unit
        or _named_unit(roles, "speed", SpeedUnit, layout.speed_unit, source.name),
        axes=options.axes or "as-named",
        crs=table.crs or options.crs,
        notes=list(table.notes),
        answers={
            name: value
            for name, value in source.options.answers().items()
            if getattr(options, name) == value or name == "encoding"
        },
    )
    plan = Plan(schema, layout, options, roles, flags=_flags(first))
    plan.delay_column = find_column(layout.delay[0], columns) if layout.delay else None
    plan.schema.coordinate_unit = options.coordinate_unit
    if "position" in roles:
        # Packed coordinates keep their decimal points when a spreadsheet re-saves the table, so use the separator.
        plan.decimal_comma = bool(layout.name) and "semicolons" in table.format
    else:
        _plan_coordinates(plan, glance)
    plan_times(plan, table, first.head(GLANCE_ROWS), glance)
    if unfit["time"] and not options.time_column and plan.times(glance) is None:
        question = f"Column {min(unfit['time'])!r} of {source.name} is not the time of each position."
        choices = [*plan.spare(first), NO_COLUMN]
        raise QuestionError(f"{question} Which column is?", "time_column", choices)
    plan_ids(plan, first)
    _plan_headings(plan, glance)
    schema.columns = {role: found[0] for role, found in roles.items()}
    if plan.date_parts:
        schema.columns["date"] = ", ".join(plan.date_parts)
    if plan.clock_parts:
        schema.columns["time"] = ", ".join(plan.clock_parts)
    others = plan.spare(first)
    schema.unused = _measurements(plan, first, others) if others and schema.adjustable else []
    schema.attributes = [column for column in others if column not in schema.unused]
    return plan


def _stated_options(roles: dict[Role, list[str]], layout: Layout) -> Iterator[str]:
    """Those that the table settles itself."""
    measures: tuple[Role, ...] = ("altitude", "speed")
    for role in measures:
        if layout.name or (role in roles and name_and_unit(roles[role][0])[1] in IN_SI):
            yield f"{role}_unit"
    if layout.name:
        yield from ("axes", "crs", "coordinate_unit", "time_format", "time_unit")
    if layout.timezone:
        yield "timezone"


def _flags(first: pl.DataFrame) -> dict[str, tuple[str, ...]]:
    for pattern, bad in FLAGS.items():
        if named := [column for column in visible_columns(first) if re.fullmatch(pattern, plain(column))]:
            # Some devices never set the flag, and so seem to have no good fix at all.
            return {
                each: bad
                for each in named
                if not as_text(first[each]).str.to_lowercase().is_in(bad).all(ignore_nulls=False)
            }
    # NMEA's own words, under a name that may mean anything.
    statuses = (column for column in visible_columns(first) if plain(column) == "status")
    return {column: ("v",) for column in statuses if set(filled(first[column]).unique()) == {"A", "V"}}


def _coordinate_unit(plan: Plan, glance: pl.DataFrame) -> Any:
    column = plan.roles["lat"][0]
    if (named := name_and_unit(column)[1]) in get_args(CoordinateUnit):
        return named
    is_large = (parse_degrees(glance[column]).abs() > 360).sum() > len(glance) / 2
    return plan.layout.large_coordinates if is_large else None


def _glance(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.gather_every(max(1, len(frame) // GLANCE_ROWS))


def _named_unit(roles: dict[Role, list[str]], role: Role, units: Any, default: str, file: str) -> Any:
    unit = name_and_unit(roles[role][0])[1] if role in roles else None
    if unit and unit not in get_args(units):
        question = f"Column {roles[role][0]!r} of {file} names no known unit of {role}. Which is it in?"
        raise QuestionError(question, f"{role}_unit", get_args(units))
    return unit or default


def _unfit_columns(first: pl.DataFrame, glance: pl.DataFrame, options: ReadOptions) -> dict[Role, set[str]]:
    """Columns that cannot hold a role whatever their names suggest."""
    unfit: dict[Role, set[str]] = {"id": set(), "date": set(), "heading": set()}
    unfit["time"] = standing_times(first, options) | seconds_of_minutes(glance)
    for column in visible_columns(first):
        name = plain(column)
        if name in ("id", "name", "trackname") and (PART in first.columns or _is_row_id(first[column])):
            unfit["id"].add(column)
        if name == "track":
            unfit["id" if track_is_course(first, column, options) else "heading"].add(column)
        if name == "data" and not as_text(glance[column]).str.contains(r"^\d+[-/.]\d+[-/.]\d").any():
            unfit["date"].add(column)
    return unfit


def _is_row_id(column: pl.Series) -> bool:
    return len(column) > 2 and column.drop_nulls().is_unique().all()


def _plan_coordinates(plan: Plan, glance: pl.DataFrame) -> None:
    lat, lon = plan.roles["lat"][0], plan.roles["lon"][0]
    plan.decimal_comma = as_text(glance[lat]).str.contains(r"\d,\d").sum() > len(glance) / 4
    plan_hemispheres(plan, glance)
    if not (plan.schema.coordinate_unit or plan.schema.crs):
        plan.schema.coordinate_unit = _coordinate_unit(plan, glance)
    if plain(lat) == "y" and not plan.schema.crs:
        plan.schema.notes.append(
            f"Columns {lon!r} and {lat!r} were read as degrees of longitude and latitude."
        )


def _plan_headings(plan: Plan, glance: pl.DataFrame) -> None:
    """AIS sends a course in tenths of a degree, up to 3600, and some decoders leave it so."""
    for column in plan.roles.get("heading", []) if plan.schema.adjustable else []:
        values = parse_numbers(glance[column]).drop_nulls()
        # A single large value is a code for none, as 511 and 999 are.
        large = values.filter(values > 360)
        if (
            large.n_unique() > 3
            and 4 * len(large) > len(values)
            and (values == values.round().clip(0, 3600)).all()
        ):
            plan.in_tenths.add(column)
            plan.schema.notes.append(f"Column {column!r} was read as tenths of a degree.")


def _measurements(plan: Plan, first: pl.DataFrame, others: list[str]) -> list[str]:
    """Those of the other columns that change too often to describe a track."""
    owners = [c for c in (plan.column("id"), plan.column("trip"), PART) if c and c in first.columns]
    order = owners + [column for column in (plan.column("date"), plan.column("time")) if column]
    rows = first.sort(order, maintain_order=True) if order else first
    step = pl.all_horizontal(
        pl.int_range(pl.len()) > 0, *(pl.col(c).eq_missing(pl.col(c).shift()) for c in owners)
    )
    steps = rows.select(step.sum()).item()
    changes = rows.select(((pl.col(c) != pl.col(c).shift()) & step).sum() for c in others).row(0)

    def is_measurement(column: str, changed: int) -> bool:
        if changed <= max(steps / 20, 1) or column == plan.column("trip"):
            return False
        values = filled(first[column].unique())
        return len(values) > 20 or not parse_numbers(values).has_nulls()

    return [
        column for column, changed in zip(others, changes, strict=True) if is_measurement(column, changed)
    ]
