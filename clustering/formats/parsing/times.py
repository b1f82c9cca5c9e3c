"""Times as text, numbers or typed values, to seconds since 1970."""

import re

import numpy as np
import polars as pl

from clustering.formats.options import DayOrder, QuestionError, TimeUnit
from clustering.formats.parsing.dates import readings
from clustering.formats.parsing.numbers import parse_numbers
from clustering.formats.table import as_text
from clustering.tracks.arrays import Array

EARLIEST, LATEST = -1e10, 1e10  # The years 1653 and 2286.
EXCEL_DAYS_TO_1970 = 25569
PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9, "min": 1 / 60, "h": 1 / 3600}
# Abbreviations that mean several things, such as CST, IST and BST, are left out.
ZONE_HOURS = {
    **dict.fromkeys(("z", "utc", "gmt", "ut", "wet"), 0),
    **{"west": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9, "aest": 10, "aedt": 11},
    **{"edt": -4, "est": -5, "cdt": -5, "mdt": -6, "mst": -7, "pdt": -7, "pst": -8},
}
_ISO_FORMATS = [
    f"%Y-%m-%d{t}%H:%M:%S{fraction}{z}" for fraction in ("", "%.f") for t in "T " for z in ("Z", "")
]
_DAY = r"(?:1[89]|2[01])\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])"
COMPACT = rf"^{_DAY}(?:(?:[01]\d|2[0-3])(?:[0-5]\d){{0,2}})?$"
_SPELLED = (
    r"^(?<date>.*?)(?:(?:[\s_,:-]+|t)(?<hour>\d{1,2})[:h](?<minute>\d\d)(?::(?<second>\d\d))?"
    r"(?<early_zone>z)?(?:[.,:](?<fraction>\d+))?\s*(?:(?<half>[ap])\.?m\.?)?\s*(?<zone>[a-z]{1,4})?\s*"
    r"(?:(?<sign>[-+])(?<zone_hours>\d\d?):?(?<zone_minutes>\d\d)?)?(?<year>\s\d{4})?(?:\s*[(\[].*|\sutc)?)?$"
)


def parse_times(
    column: pl.Series, order: DayOrder | None, unit: TimeUnit | None, spelling: str | None = None
) -> tuple[Array, Array]:
    """Seconds since 1970 (NaN where unreadable), and the mask of those on a local clock of unstated zone."""
    if column.dtype in (pl.Datetime, pl.Date):
        seconds = column.dt.epoch("us").cast(pl.Float64).to_numpy() / 1e6
        local = np.full(len(column), getattr(column.dtype, "time_zone", None) is None)
    elif spelling:
        seconds, local = _from_format(as_text(column), spelling)
    elif not column.dtype.is_float():
        seconds, local = _from_text(column.cast(pl.String), order, unit)
    elif as_text(column.head(100)).str.contains(COMPACT).all():
        # One missing value turns a data frame's whole numbers into floats.
        seconds, local = _from_text(as_text(column), order, unit)
    else:
        seconds, local = _from_numbers(column, unit)
    # Rounding makes the same moment equal however it was written.
    seconds = np.where((seconds > EARLIEST) & (seconds < LATEST), np.rint(seconds * 1e6) / 1e6, np.nan)
    return seconds, local & ~np.isnan(seconds)


def date_texts(column: pl.Series) -> list[str]:
    """The distinct date parts of the times that are not written year first."""
    if column.dtype != pl.String:
        return []
    spelled = column.filter(~column.str.contains(r"^\s*(\d{4}(\D|\d{3})|-?[\d]+([.,]\d+)?$)")).unique()
    return sorted(_parts(spelled)["date"].drop_nulls().unique())


def _from_text(text: pl.Series, order: DayOrder | None, unit: TimeUnit | None) -> tuple[Array, Array]:
    seconds, local = np.full(len(text), np.nan), np.zeros(len(text), bool)
    # Most files keep to one common spelling, which polars reads many times faster than the general rules.
    if spelling := _common_spelling(text.drop_nulls().head(1), order):
        parsed = text.str.to_datetime(spelling, strict=False, time_unit="us", cache=False)
        seconds = parsed.to_physical().cast(pl.Float64).to_numpy() / 1e6
        local[:] = not spelling.endswith("Z")
    # That fast path reads a two-digit year as the first century, so such rows are parsed again.
    rest = np.flatnonzero(~(seconds > EARLIEST) & text.is_not_null().to_numpy())
    if len(rest):
        text = text.gather(rest)
        # 20210907120000 is a date, but only if its whole column reads that way.
        compact = unit is None and text.str.contains(COMPACT).sum() > 0.9 * len(text)
        if not compact:
            seconds[rest], local[rest] = _from_numbers(parse_numbers(text), unit)
        spelled = np.isnan(seconds[rest])
        if spelled.any():
            seconds[rest[spelled]], local[rest[spelled]] = _from_spelling(text.filter(spelled), order)
    return seconds, local


def _from_format(text: pl.Series, spelling: str) -> tuple[Array, Array]:
    # Python's code for the fraction of a second counts nanoseconds in polars.
    codes = spelling.replace(".%f", "%.f")
    try:
        parsed = text.str.to_datetime(codes, strict=False, time_unit="us")
    except pl.exceptions.PolarsError:
        question = f"The time format {spelling!r} does not make a date and time of strftime's codes."
        raise QuestionError(f"{question} One that does is %d.%m.%Y %H:%M.", "time_format", []) from None
    return parsed.to_physical().cast(pl.Float64).to_numpy() / 1e6, np.full(
        len(text), not re.search(r"%[:#]*[zs+]|Z$", codes)
    )


def _common_spelling(example: pl.Series, order: DayOrder | None) -> str | None:
    if example.str.contains(r"^\d{4}-\d\d-").any():
        spellings = _ISO_FORMATS
    elif order in ("day-first", "month-first") and example.str.contains(r"^\d\d?\D\d\d?\D\d{4} ").any():
        date = "%d/%m/%Y" if order == "day-first" else "%m/%d/%Y"
        spellings = [
            f"{date.replace('/', mark)} {clock}" for mark in "/.-" for clock in ("%H:%M:%S", "%H:%M")
        ]
    else:
        return None
    return next(
        (one for one in spellings if not example.str.to_datetime(one, strict=False).has_nulls()), None
    )


def _from_numbers(numbers: pl.Series, unit: TimeUnit | None) -> tuple[Array, Array]:
    values = numbers.cast(pl.Float64).to_numpy()
    if unit == "excel-days":
        return np.rint((values - EXCEL_DAYS_TO_1970) * 864e5) / 1e3, np.ones(len(values), bool)
    # The magnitude gives the unit: dates within three centuries of 1970 differ in size in s, ms, us and ns.
    per_second = PER_SECOND[unit] if unit else 1e3 ** np.searchsorted([1e10, 1e13, 1e16], np.abs(values))
    return values / per_second, np.zeros(len(values), bool)


def _parts(text: pl.Series) -> pl.DataFrame:
    tidy = (
        text.str.strip_chars()
        .str.to_lowercase()
        .str.replace(r"^(\d\d?:\d\d[\d:.]*(?:\s*[ap]m)?),?\s+(\d+[-/. ]\w+[-/. ]\d+)$", "$2 $1")
        .str.replace(rf"^({_DAY}|\d{{4}}-\d\d-\d\d)[t _]?(\d\d)[.-]?(\d\d)[.-]?(\d\d)", "$1 $2:$3:$4")
        .str.replace(rf"^({_DAY})[t _]?(\d\d)(\d\d)(z?)$", "$1 $2:$3$4")
        .str.replace(rf"^({_DAY})(\d\d)$", "$1 $2:00")
        .str.replace(r"\s(\d\d?)\.(\d\d)\.(\d\d)$", " $1:$2:$3")
    )
    parts = tidy.str.extract_groups(_SPELLED).struct.unnest()
    return parts.with_columns(pl.col("date") + pl.col("year").fill_null(""))


def _from_spelling(text: pl.Series, order: DayOrder | None) -> tuple[Array, Array]:
    distinct = text.unique()
    parts = _parts(distinct)
    dates = parts["date"].drop_nulls().unique()
    days = pl.Series([readings(date, order).get(order or "day-first") for date in dates], dtype=pl.Int64)

    def number(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Float64, strict=False).fill_null(0)

    half, hour = pl.col("half"), number("hour")
    hours = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "p"))
    fraction = ("0." + pl.col("fraction")).cast(pl.Float64, strict=False).fill_null(0)
    clock = 3600 * hours + 60 * number("minute") + number("second") + fraction
    named = pl.coalesce("zone", "early_zone", pl.lit("z")).replace_strict(ZONE_HOURS, default=None)
    shift = (3600 * number("zone_hours") + 60 * number("zone_minutes")) * (1 - 2 * (pl.col("sign") == "-"))
    day = pl.col("date").replace_strict(dates, days, default=None, return_dtype=pl.Int64)
    valid = (clock <= 86400) & (number("minute") < 60) & (number("second") <= 60)
    parsed = parts.select(
        text=distinct,
        seconds=pl.when(valid).then(86400.0 * day + clock - pl.coalesce(shift, 3600 * named)),
        local=pl.coalesce("zone", "early_zone", "sign").is_null(),
    )
    found = text.to_frame("text").join(parsed, on="text", how="left", maintain_order="left")
    return found["seconds"].to_numpy(), found["local"].to_numpy()
