"""Everything decided about a table before its rows are converted."""

from dataclasses import dataclass, field

import polars as pl

from clustering.formats.options import ReadOptions, Role, TimeUnit, is_unnamed
from clustering.formats.parsing.numbers import is_blank, parse_numbers
from clustering.formats.parsing.times import PER_SECOND
from clustering.formats.providers import Layout
from clustering.formats.schema.detected import DetectedSchema
from clustering.formats.table import as_text, visible_columns

# Spreadsheets store a time of day as a moment on their day zero.
CLOCK = r"(?i)^(?:(?:1899-12-3[01]|1900-01-0[01])[ T])?(\d\d?:\d\d.{0,20})$"
DATE_AND_TIME = r"\d[-/.]\d\d?[-/.]\d+[T ]\d\d?:\d\d"


@dataclass
class Plan:
    """`schema` is the part of the plan that the user sees; reading the rows completes it."""

    schema: DetectedSchema
    layout: Layout
    options: ReadOptions
    roles: dict[Role, list[str]]
    # Columns such as year, month and day, and such as hour and minute, that stand in for a date or a time.
    date_parts: list[str] = field(default_factory=list)
    clock_parts: list[str] = field(default_factory=list)
    # How many digits a time of day has when written as one number: 930 is 09:30 if 4, 00:09:30 if 6.
    clock_digits: int = 6
    # Set where the time is a count since the date's midnight instead.
    clock_unit: TimeUnit | None = None
    # For a coordinate's column, the one that says N or S, or E or W.
    hemispheres: dict[str, str] = field(default_factory=dict)
    # The coordinate columns whose positive values mean south or west.
    negated: set[str] = field(default_factory=set)
    time_unit: TimeUnit | None = None
    time_format: str | None = None
    times_are_numbers: bool = False
    # A column that gives each row's zone, or its offset from UTC.
    zone_column: str | None = None
    # Whether nothing and nobody has said what the zone is.
    zone_is_assumed: bool = False
    # The zone of times that name none, and its seconds ahead of UTC if they never change.
    zone: str = "UTC"
    zone_offset: float | None = 0
    decimal_comma: bool = False
    # The heading columns that are in tenths of a degree.
    in_tenths: set[str] = field(default_factory=set)
    local_ids: bool = False
    # The id of rows that have none.
    only_id: str | None = None
    # The columns that mark bad fixes, with the values that do.
    flags: dict[str, tuple[str, ...]] = field(default_factory=dict)
    # The column of the layout's `delay`.
    delay_column: str | None = None

    def column(self, role: Role) -> str | None:
        return self.roles[role][0] if role in self.roles else None

    def spare(self, frame: pl.DataFrame) -> list[str]:
        """The columns that have no role, and the trip's, which also describes a track."""
        used = {column for role, found in self.roles.items() if role != "trip" for column in found}
        used |= {*self.date_parts, *self.clock_parts, *self.hemispheres.values(), *self.flags}
        used |= {*filter(None, (self.zone_column, self.delay_column))}
        # What a separator at the end of each line leaves.
        used |= {column for column in frame.columns if is_unnamed(column) and is_blank(frame[column]).all()}
        return [column for column in visible_columns(frame) if column not in used]

    def times(self, frame: pl.DataFrame) -> pl.Series | None:
        """Each row's whole time, put together from as many columns as it takes."""
        time, date = self.column("time"), self.column("date")
        if not (self.date_parts or (date and (time or self.clock_parts))):
            return frame[whole] if (whole := time or date) else None

        def joined(columns: list[str], mark: str) -> pl.Series:
            parts = pl.DataFrame([as_text(frame[column]).str.zfill(2) for column in columns])
            return parts.select(pl.concat_str(pl.all(), separator=mark)).to_series()

        day = as_text(frame[date]) if date else joined(self.date_parts, "-")
        day = day.str.replace(r"[ T]00:00(:00)?(\.0+)?$", "")
        if self.clock_parts:
            return day + " " + joined(self.clock_parts, ":") + (":00" if len(self.clock_parts) == 1 else "")
        if not time:
            return day
        clock = as_text(frame[time])
        if self.clock_unit:
            seconds = parse_numbers(clock, decimal_comma=self.decimal_comma) / PER_SECOND[self.clock_unit]
            of_day = (seconds * 1e9).round().cast(pl.Int64, strict=False).cast(pl.Time, strict=False)
            return day + " " + of_day.dt.strftime("%H:%M:%S%.f").fill_null(clock)
        digits = clock.str.replace(r"^(\d{5}\.)", "0$1").str.zfill(self.clock_digits).str.pad_end(6, "0")
        digits = digits.str.replace(r"^(\d\d)\.?(\d\d)\.?(\d\d)(\.\d+)?$", "$1:$2:$3$4")
        return day + " " + clock.str.extract(CLOCK).fill_null(digits)


def filled(column: pl.Series) -> pl.Series:
    """The values that are not blank, as text."""
    return as_text(column.filter(~is_blank(column)))
