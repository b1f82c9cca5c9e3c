"""Numbers and coordinates as people and spreadsheets write them."""

from collections.abc import Mapping

import polars as pl

_BLANKS = ["", "-", "--", "?", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "nil", "\\n"]
_TYPED_VARIANTS = (list(",−－．０１２３４５６７８９"), list(".--.0123456789"))
_NUMBER = r"\d+(?:\.\d+)?"
_ANGLE = (
    rf"^(?<before>[NSEW])?\s*(?<sign>[-+])?(?<degrees>{_NUMBER})"
    rf"(?:[°º:D\s]\s*(?:(?<minutes>{_NUMBER})(?:['′’:\s]\s*(?:(?<seconds>{_NUMBER})\s*(?:[\"″”]|'')?)?)?)?)?"
    r"\s*(?<after>[NSEW])?$"
)


def is_blank(column: pl.Series) -> pl.Series:
    """Whether each value is empty, or a usual way of writing that there is none."""
    return column.cast(pl.String).str.strip_chars().str.to_lowercase().is_in(_BLANKS).fill_null(True)


def _cast_to_float(column: pl.Series) -> tuple[pl.Series, bool]:
    """The values that are plain numbers, and whether all are."""
    if not column.dtype.is_numeric() or column.dtype == pl.Float32:
        # Cast through text, so that a missing-value code such as 102.3 stays exactly that.
        column = column.cast(pl.String)
    numbers = column.cast(pl.Float64, strict=False)
    return numbers, numbers.null_count() == column.null_count()


def parse_numbers(column: pl.Series, *, decimal_comma: bool = False) -> pl.Series:
    """Null where unreadable. `decimal_comma` settles 1,234 and 1.234, which could be either."""
    numbers, complete = _cast_to_float(column)
    if column.dtype != pl.String or (complete and not decimal_comma):
        return numbers
    text = (
        pl.first().str.normalize("NFKC").str.replace_all(r"[\s'’°]", "").str.replace("−", "-", literal=True)
    )
    mark, point = (r"\.", ",") if decimal_comma else (",", r"\.")
    grouped = text.str.contains(rf"^[-+]?[1-9]\d{{0,2}}({mark}\d{{3}})+({point}\d*)?$")
    ungrouped = pl.when(grouped).then(text.str.replace_all(mark, "")).otherwise(text)
    return (
        column.to_frame().select(ungrouped.str.replace(",", ".").cast(pl.Float64, strict=False)).to_series()
    )


def parse_degrees(column: pl.Series) -> pl.Series:
    """Decimal degrees, or degrees, minutes and seconds, signed or with a hemisphere. Null if unreadable."""
    numbers, complete = _cast_to_float(column)
    if complete:
        return numbers
    text = column.cast(pl.String).str.strip_chars().str.replace_many(*_TYPED_VARIANTS)
    numbers, complete = _cast_to_float(text)
    if complete:
        return numbers
    rest = numbers.is_null().arg_true()
    parts = text.gather(rest).str.to_uppercase().str.extract_groups(_ANGLE).struct.unnest()
    minutes, seconds = (
        pl.col(name).cast(pl.Float64, strict=False).fill_null(0) for name in ("minutes", "seconds")
    )
    size = pl.col("degrees").cast(pl.Float64, strict=False) + minutes / 60 + seconds / 3600
    negative = pl.coalesce("before", "after").is_in(["S", "W"]) | (pl.col("sign") == "-")
    angles = pl.when(minutes < 60, seconds <= 60).then(pl.when(negative).then(-size).otherwise(size))
    return numbers.scatter(rest, parts.select(angles).to_series())


def parse_measures(column: pl.Series, units: Mapping[str, float], *, decimal_comma: bool) -> pl.Series:
    """Cells such as "5000 ft" or "FL350", each times the factor of its unit's spelling. Null for any other."""
    parts = column.str.extract_groups(
        r"^\s*(?<before>[A-Za-z]{2})?\s*(?<number>[-+−]?\d[\d.,\s]*)(?<after>\D*)$"
    ).struct
    spelling = (parts["before"].fill_null("") + parts["after"]).str.to_lowercase().str.replace_all(r"\W", "")
    factors = spelling.replace_strict(units, default=None, return_dtype=pl.Float64)
    return parse_numbers(parts["number"], decimal_comma=decimal_comma) * factors
