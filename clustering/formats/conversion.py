"""Turning a table into raw positions: planning how to read it, converting its rows, and checking the result."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, islice, takewhile

import numpy as np
import polars as pl

from clustering.formats.frame_conversion import FrameConverter
from clustering.formats.local_objects import with_local_keys
from clustering.formats.motion_checks import check_motion
from clustering.formats.options import QuestionError, layout_key
from clustering.formats.parsing.coordinates import (
    check_axes_by_heading,
    check_degrees,
    set_aside_impossible,
)
from clustering.formats.parsing.time_zones import settle_repeated_hour
from clustering.formats.schema.column_names import plain
from clustering.formats.schema.detected import DetectedSchema
from clustering.formats.schema.plan import Plan, filled
from clustering.formats.schema.planning import make_plan
from clustering.formats.table import (
    Source,
    Table,
    literal_name,
    visible_columns,
)
from clustering.tracks.buffers import windows
from clustering.tracks.positions import Positions
from clustering.tracks.spellings import with_bare_numbers


def convert(
    table: Table, source: Source, room: int, enough: float
) -> tuple[Positions, DetectedSchema] | None:
    """The table's positions, and how they were read; None if it has no rows.

    More than `room` rows are refused. Reading stops early, at the end of a frame, once there are `enough`.
    """
    if table.part:
        source = replace(source, name=f"{source.name}, {table.part}")

    def named_frames(most: int | None = None) -> Iterator[pl.DataFrame]:
        return islice((frame.rename(literal_name) for frame in table.frames() if len(frame)), most)

    frames = named_frames()
    if (first := next(frames, None)) is None:
        return None
    # Planning may search a whole file for a date that proves the day order, which a preview cannot wait for.
    searched = replace(table, frames=lambda: named_frames(None if enough == math.inf else 3))
    with _showing_samples(first):
        plan = _plan_with_earlier_answers(searched, first, source)
    converter = FrameConverter(plan, room)
    wanted = takewhile(lambda _: converter.rows < enough, chain([first], frames))
    positions = Positions.join(map(converter.convert, wanted))
    positions = replace(positions, labels=with_bare_numbers(converter.labels))

    schema = plan.schema
    if schema.adjustable:
        check_degrees(
            positions,
            plan.options.axes,
            source.name,
            is_metric="lat" not in plain(plan.column("lat") or "lat"),
        )
    schema.notes += set_aside_impossible(positions, plan.layout)
    if schema.adjustable and not (plan.options.axes or schema.crs or table.geometry):
        check_axes_by_heading(positions, source.name)
    if converter.repeated_hour:
        settle_repeated_hour(positions, *map(np.concatenate, zip(*converter.repeated_hour, strict=True)))
    with _showing_samples(first):
        check_motion(positions, plan)
    if plan.local_ids:
        positions = with_local_keys(positions, named="id" in plan.roles)
    if schema.timezone == plan.layout.timezone not in (None, "UTC", plan.options.timezone):
        schema.notes.append(f"Times were read in {schema.timezone}, the zone of {schema.layout} files.")
    for column, (count, example) in converter.unread.items():
        schema.notes.append(
            f"Column {column!r} was left empty where it is no number, as in {example!r} ({count:,})."
        )
    if "time" not in schema.columns and "date" not in schema.columns and schema.adjustable:
        schema.notes.append("No column holds a time, so positions keep file order.")
    elif schema.adjustable and not _has_times(positions):
        column = schema.columns.get("date") or schema.columns["time"]
        schema.notes.append(f"Column {column!r} gives no position a time, so positions keep file order.")
    return positions, schema


def _has_times(positions: Positions) -> bool:
    return any(np.isfinite(positions.samples["time"][rows]).any() for rows in windows(positions.samples))


def _plan_with_earlier_answers(table: Table, first: pl.DataFrame, source: Source) -> Plan:
    """Those given for the same layout fill in for options that were left out, unless this table contradicts them."""
    key, given = (
        layout_key(table.format, visible_columns(first), not table.layout),
        source.options.model_fields_set,
    )
    earlier = {
        name: value for name, value in source.recall.get(key, {}).items() if name not in {*given, "encoding"}
    }
    while True:
        try:
            options = source.options.model_copy(update=earlier)
            plan = make_plan(table, first, replace(source, options=options))
        except QuestionError as question:
            if earlier.pop(question.option, None) is None:
                raise
        else:
            plan.schema.inherited = [name for name in plan.schema.answers if name in earlier]
            if plan.schema.inherited:
                listed = ", ".join(f"{name} {earlier[name]}" for name in plan.schema.inherited)
                plan.schema.notes.append(f"Read with the answers for earlier files of this layout: {listed}.")
            return plan


@contextmanager
def _showing_samples(rows: pl.DataFrame) -> Iterator[None]:
    try:
        yield
    except QuestionError as question:
        for column in question.choices if question.option.endswith("_column") else ():
            if column in rows.columns:
                values = filled(rows[column].head(1000)).unique(maintain_order=True)
                question.samples[column] = values.head(3).str.head(30).to_list()
        raise
