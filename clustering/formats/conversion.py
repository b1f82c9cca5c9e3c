"""Turning a table's rows into raw positions: SI units, UTC, and a fault for each row that cannot be used."""

import hashlib
import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice, takewhile

import numpy as np
import polars as pl

from clustering.formats.limits import LimitError
from clustering.formats.options import IN_SI, Role
from clustering.formats.parsing.coordinates import (
    check_axes_by_heading,
    check_degrees,
    set_aside_impossible,
    within_180,
)
from clustering.formats.parsing.numbers import is_blank, parse_degrees, parse_numbers
from clustering.formats.parsing.packed_coordinates import LAT, LON, VERTEX, unpack_positions
from clustering.formats.parsing.projections import to_degrees
from clustering.formats.parsing.time_zones import settle_repeated_hour, to_utc
from clustering.formats.parsing.times import parse_times
from clustering.formats.schema.column_roles import find_column
from clustering.formats.schema.detected import DetectedSchema
from clustering.formats.schema.plan import Plan
from clustering.formats.schema.planning import make_plan
from clustering.formats.table import FAULT, LINE, PART, Source, Table, as_text, literal_name
from clustering.tracks.arrays import SAMPLE, Array
from clustering.tracks.positions import Label, Positions
from clustering.tracks.reasons import Reason

# Each distinct unreadable value costs memory, and a column in the wrong form would have millions.
QUOTED_VALUES = 10_000
LONGEST_KEY = 500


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
    plan = make_plan(searched, first, source)
    converter = _Converter(plan, room)
    wanted = takewhile(lambda _: converter.rows < enough, chain([first], frames))
    positions = Positions.join(map(converter.convert, wanted))
    positions = replace(positions, labels=converter.labels)

    schema = plan.schema
    if schema.adjustable:
        check_degrees(positions, plan.options.axes, source.name)
    schema.notes += set_aside_impossible(positions, plan.layout)
    if schema.adjustable and not (plan.options.axes or schema.crs or table.geometry):
        check_axes_by_heading(positions, source.name)
    if converter.repeated_hour:
        settle_repeated_hour(positions, *map(np.concatenate, zip(*converter.repeated_hour, strict=True)))
    if plan.local_ids:
        positions = _with_local_keys(positions, source.name, named="id" in plan.roles)
    if schema.timezone and schema.timezone == plan.layout.timezone != plan.options.timezone:
        schema.notes.append(f"Times were read in {schema.timezone}, the zone of {schema.layout} files.")
    for column, (count, example) in converter.unread.items():
        schema.notes.append(
            f"Column {column!r} was left empty where it is no number, as in {example!r} ({count:,})."
        )
    if "time" not in schema.columns and "date" not in schema.columns and schema.adjustable:
        schema.notes.append("No column holds a time, so positions keep file order.")
    return positions, schema


class _Converter:
    """Converts the frames of one table. Their positions all index one list of labels."""

    def __init__(self, plan: Plan, room: int) -> None:
        self.plan, self.room = plan, room
        self.rows = self.quoted = 0
        self.labels: list[Label] = []
        self.label_numbers: dict[tuple[str | None, ...], int] = {}
        self.repeated_hour: list[tuple[Array, Array]] = []
        self.unread: dict[str, tuple[int, str]] = {}

    def convert(self, frame: pl.DataFrame) -> Positions:
        plan = self.plan
        if packed := plan.column("position"):
            frame = unpack_positions(frame, packed)
            if frame[VERTEX].max() and PART not in frame.columns:
                frame = frame.with_columns(("line " + pl.col(LINE).cast(pl.String)).alias(PART))
        if self.rows + len(frame) > self.room:
            raise LimitError(f"{plan.schema.file} takes the upload over the limit on rows. Split it up.")
        self.samples = np.empty(len(frame), SAMPLE)
        self.faults = np.zeros(len(frame), np.uint8)
        if FAULT in frame.columns:
            self.faults[:] = frame[FAULT].fill_null(0).to_numpy()
        self.unreadable = pl.repeat(None, len(frame), dtype=pl.String, eager=True)

        self._read_coordinates(frame)
        self._read_times(frame)
        self._read_measurements(frame)
        if plan.layout.flag and (column := find_column(plan.layout.flag[0], frame.columns)):
            flagged = as_text(frame[column]).str.to_lowercase().eq_missing(plan.layout.flag[1])
            self._rule_out(flagged.to_numpy(), Reason.FLAGGED)
        label_of = self._read_labels(frame)
        self.rows += len(frame)
        return Positions(self.samples, frame[LINE].to_numpy().astype("<u4"), self.faults, label_of, [])

    def _rule_out(self, mask: Array, reason: Reason) -> None:
        self.faults[mask & (self.faults == 0)] = reason

    def _rule_out_unreadable(self, column: pl.Series, values: Array, reason: Reason) -> None:
        rows = np.flatnonzero(np.isnan(values) & (self.faults == 0))
        if len(rows):
            rows = rows[~is_blank(column.gather(rows)).to_numpy()]
            self.faults[rows] = reason
            rows = rows[: max(QUOTED_VALUES - self.quoted, 0)]
            self.quoted += len(rows)
            self.unreadable.scatter(rows, column.gather(rows).cast(pl.String).str.head(80))

    def _without_codes(self, values: Array, role: Role) -> Array:
        codes = self.plan.layout.missing.get(role)
        return np.where(np.isin(values, codes), np.nan, values) if codes else values

    def _read_coordinates(self, frame: pl.DataFrame) -> None:
        plan = self.plan
        names = [LAT, LON] if LAT in frame.columns else [plan.roles["lat"][0], plan.roles["lon"][0]]
        columns = [frame[name] for name in (names[::-1] if plan.schema.axes == "swapped" else names)]
        lat, lon = (self._degrees(frame, column) for column in columns)
        for column, values in zip(columns, (lat, lon), strict=True):
            self._rule_out_unreadable(column, values, Reason.UNREADABLE_POSITION)
        if plan.schema.crs not in (None, "EPSG:4326"):
            self._rule_out((lat == 0) & (lon == 0), Reason.ZERO_POSITION)
            lon, lat = to_degrees(lon, lat, str(plan.schema.crs))
        self.samples["lat"], self.samples["lon"] = lat, lon
        self._rule_out(np.isnan(self._without_codes(lat, "lat")), Reason.NO_POSITION)
        self._rule_out(np.isnan(self._without_codes(lon, "lon")), Reason.NO_POSITION)

    def _degrees(self, frame: pl.DataFrame, column: pl.Series) -> Array:
        values = parse_degrees(column).to_numpy()
        if side := self.plan.hemispheres.get(column.name):
            is_negative = as_text(frame[side]).is_in(list("SWsw")).fill_null(False)
            return np.where(is_negative, -np.abs(values), values)
        if column.name not in self.plan.negated:
            return values
        # A longitude in degrees west may run from 0 to 360.
        return -(within_180(values) if column.name == self.plan.column("lon") else values)

    def _read_times(self, frame: pl.DataFrame) -> None:
        plan = self.plan
        if (column := plan.times(frame)) is None:
            self.samples["time"] = np.nan
            return
        seconds, local = parse_times(column, plan.schema.day_order, plan.time_unit)
        self._rule_out_unreadable(column, seconds, Reason.UNREADABLE_TIME)
        if local.any():
            plan.schema.timezone = plan.zone
            if plan.zone_offset is not None:
                seconds[local] -= plan.zone_offset
            else:
                seconds[local], delays = to_utc(seconds[local], plan.zone)
                self._rule_out(local & np.isnan(seconds), Reason.CLOCK_CHANGE)
                if delays.any():
                    self.repeated_hour.append(
                        (self.rows + np.flatnonzero(local)[delays > 0], delays[delays > 0])
                    )
        if VERTEX in frame.columns:
            # A time given for a whole line applies to its first vertex.
            vertex = frame[VERTEX].to_numpy()
            seconds += np.where(vertex > 0, vertex * (plan.layout.vertex_seconds or np.nan), 0)
        self.samples["time"] = seconds

    def _read_measurements(self, frame: pl.DataFrame) -> None:
        schema, layout = self.plan.schema, self.plan.layout
        scales: dict[Role, float] = {
            "altitude": IN_SI[schema.altitude_unit],
            "speed": IN_SI[schema.speed_unit],
            "heading": 1,
        }
        for role, scale in scales.items():
            merged = np.full(len(frame), np.nan)
            for name in self.plan.roles.get(role, []):
                values = self._without_codes(self._numbers(frame[name]), role)
                if role == "speed" and layout.speed_wrap:
                    values = np.where(values < 0, values + layout.speed_wrap, values)
                # Phones write -1 for an unknown value, and a value of 1e9 or more cannot be real.
                known = (np.abs(values) < 1e9) & ((values >= 0) if role == "speed" else True)
                if role == "heading":
                    known &= (values != -1) & (values >= -layout.heading_wrap) & (values <= 360)
                    values = np.where(values < 0, values + layout.heading_wrap, values)
                    values = np.where(values >= 360, values - 360, values)
                merged = np.where(known & np.isnan(merged), values, merged)
            self.samples[role] = merged * scale

    def _numbers(self, column: pl.Series) -> Array:
        numbers = parse_numbers(column, decimal_comma=self.plan.decimal_comma)
        if numbers.null_count() > column.null_count():
            words = column.filter(numbers.is_null() & pl.Series(self.faults == 0))
            if len(words := words.filter(~is_blank(words))):
                count, example = self.unread.get(column.name, (0, words.head(1).cast(pl.String)[0][:40]))
                self.unread[column.name] = (count + len(words), example)
        return numbers.to_numpy()

    def _read_labels(self, frame: pl.DataFrame) -> Array:
        plan = self.plan
        part = PART if PART in frame.columns else None
        id_column = plan.column("id")
        # With no times to tell them apart, each line that a file draws for an object is a trip.
        untimed = VERTEX in frame.columns or not plan.schema.columns.keys() & {"time", "date"}
        trip_column = plan.column("trip") or (part if id_column and untimed else None)
        blank = self.unreadable.clear(len(frame))
        texts = [frame[name] if name else blank for name in (id_column or part, trip_column)]
        texts += [self.unreadable, *(frame[name] for name in plan.schema.attributes)]
        cells = pl.DataFrame({str(i): column for i, column in enumerate(texts)})

        varying = [name for name in cells.columns if cells[name].null_count() < len(cells)] or ["0"]
        groups = cells.with_row_index().group_by(varying, maintain_order=True).agg("index")["index"]
        leaders = cells[groups.list.first()]
        distinct = pl.DataFrame([as_text(column) for column in leaders])
        numbers = np.fromiter(self._label_numbers(distinct), "<u4", len(distinct))
        label_of = np.empty(len(frame), "<u4")
        label_of[groups.explode().to_numpy()] = np.repeat(numbers, groups.list.len().to_numpy())
        if id_column and distinct["0"].has_nulls():
            self._rule_out(np.isin(label_of, numbers[distinct["0"].is_null().to_numpy()]), Reason.NO_ID)
        return label_of

    def _label_numbers(self, distinct: pl.DataFrame) -> Iterator[int]:
        schema = self.plan.schema
        for row in distinct.iter_rows():
            number = self.label_numbers.setdefault(row, len(self.labels))
            if number == len(self.labels):
                name, trip, unreadable, *values = (value or "" for value in row)
                attributes = tuple(pair for pair in zip(schema.attributes, values, strict=True) if pair[1])
                # A database index cannot hold a very long key.
                key = name if len(name) <= LONGEST_KEY else hashlib.sha256(name.encode()).hexdigest()
                self.labels.append(Label(schema.file, key, name, trip, attributes, unreadable))
            yield number


def _with_local_keys(positions: Positions, file: str, *, named: bool) -> Positions:
    """Keys each object by a hash of its positions, so that a re-upload matches and another file's objects do not."""
    digests = dict.fromkeys((label.key for label in positions.labels), "")
    for key, rows in positions.rows_of_objects().items():
        own = rows[positions.faults[rows] == 0]
        values = np.array([positions.samples[field][own] for field in ("time", "lat", "lon")])
        if not np.isnan(values[0]).any():
            values = np.ascontiguousarray(values[:, np.lexsort(values[::-1])])
        digests[key] = "#" + hashlib.sha256(np.nan_to_num(values)).hexdigest()[:32] if len(own) else ""
    several = named or len(set(digests.values()) - {""}) > 1
    labels = [
        label._replace(key=digests[label.key], object_id=label.key if several else file)
        for label in positions.labels
    ]
    return replace(positions, labels=labels)
