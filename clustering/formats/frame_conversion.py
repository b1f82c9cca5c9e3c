"""Turning rows into raw positions: SI units, UTC, and a fault for each row that cannot be used."""

import hashlib
import re
from collections.abc import Iterator
from typing import get_args

import numpy as np
import polars as pl

from clustering.formats.limits import LimitError
from clustering.formats.options import IN_SI, AltitudeUnit, Role, SpeedUnit
from clustering.formats.parsing.coordinates import (
    in_degrees,
    within_180,
)
from clustering.formats.parsing.numbers import is_blank, parse_degrees, parse_measures, parse_numbers
from clustering.formats.parsing.packed_coordinates import LAT, LON, VERTEX, unpack_positions
from clustering.formats.parsing.projections import to_degrees
from clustering.formats.parsing.time_zones import to_utc, zone_in_cell
from clustering.formats.parsing.times import parse_times
from clustering.formats.schema.column_names import UNIT_SPELLINGS, plain
from clustering.formats.schema.column_roles import LAT_FIRST, LON_FIRST
from clustering.formats.schema.plan import Plan
from clustering.formats.table import FAULT, FILE, LINE, PART, as_text
from clustering.time_zones import fixed_offset
from clustering.tracks.arrays import SAMPLE, Array
from clustering.tracks.positions import Label, Positions
from clustering.tracks.reasons import Reason
from clustering.tracks.spellings import plain_id, plain_text

# Each distinct unreadable value costs memory, and a column in the wrong form would have millions.
QUOTED_VALUES = 10_000
LONGEST_KEY = 500
MOST_ZONES = 1000


class FrameConverter:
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
            orders = (
                is_first
                for is_first, name in ((False, LAT_FIRST), (True, LON_FIRST))
                if re.fullmatch(name, plain(packed))
            )
            frame = unpack_positions(frame, packed, next(orders, None))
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
        for column, bad in plan.flags.items():
            flagged = as_text(frame[column]).str.to_lowercase().is_in(bad).fill_null(False)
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
        values = in_degrees(parse_degrees(column).to_numpy(), self.plan.schema.coordinate_unit)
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
        seconds, local = parse_times(column, plan.schema.day_order, plan.time_unit, plan.time_format)
        self._rule_out_unreadable(column, seconds, Reason.UNREADABLE_TIME)
        if local.any():
            plan.schema.timezone = f"column {plan.zone_column} says" if plan.zone_column else plan.zone
            for own, zone, offset in self._zones(frame, local):
                if offset is not None:
                    seconds[own] -= offset
                    continue
                seconds[own], delays = to_utc(seconds[own], zone)
                self._rule_out(own & np.isnan(seconds), Reason.CLOCK_CHANGE)
                if delays.any():
                    self.repeated_hour.append(
                        (self.rows + np.flatnonzero(own)[delays > 0], delays[delays > 0])
                    )
        if VERTEX in frame.columns:
            # A time given for a whole line applies to its first vertex.
            vertex = frame[VERTEX].to_numpy()
            seconds += np.where(vertex > 0, vertex * (plan.layout.vertex_seconds or np.nan), 0)
        if plan.delay_column and plan.layout.delay:
            seconds += plan.layout.delay[1] * parse_numbers(frame[plan.delay_column]).fill_null(0).to_numpy()
        self.samples["time"] = np.rint(seconds) if plan.layout.snapshots else seconds

    def _zones(self, frame: pl.DataFrame, local: Array) -> Iterator[tuple[Array, str, float | None]]:
        """The rows with local times in each zone, with its name and any fixed offset."""
        plan = self.plan
        if plan.zone_column:
            cells = as_text(frame[plan.zone_column])
            for cell in cells.drop_nulls().unique().head(MOST_ZONES):
                if zone := zone_in_cell(cell):
                    own = local & cells.eq_missing(cell).to_numpy()
                    local = local & ~own
                    yield own, zone, fixed_offset(zone)
        yield local, plan.zone, plan.zone_offset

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
                values = self._numbers(frame[name], role, scale)
                if name in self.plan.in_tenths:
                    values = np.where(values < 3600, values / 10, np.nan)
                else:
                    values = self._without_codes(values, role)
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

    def _numbers(self, column: pl.Series, role: Role, scale: float) -> Array:
        """In the column's unit, of which `scale` gives the SI value, even where a cell names another."""
        numbers = parse_numbers(column, decimal_comma=self.plan.decimal_comma)
        if numbers.null_count() > column.null_count() and column.dtype == pl.String:
            fitting = (
                get_args(AltitudeUnit if role == "altitude" else SpeedUnit) if role != "heading" else ("deg",)
            )
            units = {
                spelling: IN_SI.get(unit, 1) / scale
                for spelling, unit in UNIT_SPELLINGS.items()
                if unit in fitting
            }
            numbers = numbers.fill_null(parse_measures(column, units, decimal_comma=self.plan.decimal_comma))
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
        if plan.only_id:
            texts[0] = as_text(texts[0]).fill_null(plan.only_id)
        texts += [
            self.unreadable,
            frame[FILE] if FILE in frame.columns else blank,
            *(frame[name] for name in plan.schema.attributes),
        ]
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
                name, trip, unreadable, file, *values = (value or "" for value in row)
                name, trip = plain_id(name), plain_id(trip)
                pairs = zip(schema.attributes, map(plain_text, values), strict=True)
                attributes = tuple(pair for pair in pairs if pair[1])
                # A database index cannot hold a very long key.
                key = name if len(name) <= LONGEST_KEY else hashlib.sha256(name.encode()).hexdigest()
                self.labels.append(Label(file or schema.file, key, name, trip, attributes, unreadable))
            yield number
