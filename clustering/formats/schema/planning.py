"""Working out how to read a table, from its column names and its first rows."""

from typing import Any, get_args

import polars as pl

from clustering.formats.options import (
    NO_COLUMN,
    AltitudeUnit,
    QuestionError,
    ReadOptions,
    Role,
    SpeedUnit,
)
from clustering.formats.parsing.numbers import parse_degrees, parse_numbers
from clustering.formats.schema.column_names import name_and_unit, plain
from clustering.formats.schema.column_roles import assign_roles, recognise
from clustering.formats.schema.detected import DetectedSchema
from clustering.formats.schema.evidence import interleaved_groups, standing_times, track_is_course
from clustering.formats.schema.hemispheres import plan_hemispheres
from clustering.formats.schema.plan import Plan, filled
from clustering.formats.schema.time_planning import plan_times
from clustering.formats.table import PART, Source, Table, as_text, visible_columns

GLANCE_ROWS = 2000
# What programs call a track that nobody named. It says nothing about objects in other files.
_PLACEHOLDER = r"(?i)^(new |my )?(track|route|path|line|activity|untitled|active log)[\s#_-]*\d*$"


def make_plan(table: Table, first: pl.DataFrame, source: Source) -> Plan:
    columns = visible_columns(first)
    options = source.options.model_copy(update=None if table.layout else source.recall(columns))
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
    roles = assign_roles(columns, unfit, layout, options, source.name)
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
    )
    plan = Plan(schema, layout, options, roles)
    if "position" in roles:
        # Packed coordinates keep their decimal points when a spreadsheet re-saves the table, so use the separator.
        plan.decimal_comma = bool(layout.name) and "semicolons" in table.format
    else:
        _plan_coordinates(plan, glance)
    plan_times(plan, table, first.head(GLANCE_ROWS), glance)
    if unfit["time"] and not options.time_column and plan.times(glance) is None:
        question = f"Column {min(unfit['time'])!r} of {source.name} stays the same along a track."
        choices = [*plan.spare(first), NO_COLUMN]
        raise QuestionError(f"{question} Which column has each position's time?", "time_column", choices)
    _plan_ids(plan, first)
    schema.columns = {role: found[0] for role, found in roles.items()}
    if plan.date_parts:
        schema.columns["date"] = ", ".join(plan.date_parts)
    if plan.clock_parts:
        schema.columns["time"] = ", ".join(plan.clock_parts)
    others = [c for c in plan.spare(first) if not (layout.flag and plain(c) == layout.flag[0])]
    schema.unused = _measurements(plan, first, others) if others and schema.adjustable else []
    schema.attributes = [column for column in others if column not in schema.unused]
    return plan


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
    unfit["time"] = standing_times(first, options)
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
    if plain(lat) == "y" and not plan.schema.crs:
        plan.schema.notes.append(
            f"Columns {lon!r} and {lat!r} were read as degrees of longitude and latitude."
        )


def _plan_ids(plan: Plan, first: pl.DataFrame) -> None:
    column, file = plan.column("id"), plan.schema.file
    if column and not plan.options.id_column and as_text(first[column]).null_count() == len(first):
        del plan.roles["id"]
        column = None
    plan.local_ids = not column
    if column:
        unchosen_track = plain(column) == "track" and not plan.options.id_column
        if unchosen_track and track_is_course(first, column, plan.options) is None:
            question = f"Column {column!r} of {file} could hold courses. Which column names the object?"
            raise QuestionError(question, "id_column", [column, *plan.spare(first), NO_COLUMN])
        ids = as_text(first[column].head(GLANCE_ROWS))
        plan.local_ids = not plain(column).endswith("id") and ids.str.contains(_PLACEHOLDER).all()
        if rounded := ids.filter(ids.str.contains(r"^\d[.,]\d+E\+\d+$")).first():
            plan.schema.notes.append(
                f"A spreadsheet has rounded ids to values such as {rounded!s}; some may merge."
            )
    elif plan.schema.adjustable and PART not in first.columns and "position" not in plan.roles:
        others = [c for c in plan.spare(first) if 1 < first[c].n_unique() <= len(first) / 2]
        if others and not plan.options.id_column:
            times = plan.times(first)
            if times is not None and times.drop_nulls().is_duplicated().sum() > len(first) / 5:
                question = f"{file} has several positions at the same time. Which column names the object?"
                raise QuestionError(question, "id_column", [*others, NO_COLUMN])
            if found := interleaved_groups(plan, first, others):
                question = f"The values of {found[0]!r} in {file} take turns, as several objects would."
                choices = list(dict.fromkeys([*found, *others, NO_COLUMN]))
                raise QuestionError(f"{question} Which column names the object?", "id_column", choices)
            plan.schema.notes.append("No column is named like an id, so all rows were read as one object.")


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
