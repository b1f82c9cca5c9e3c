"""Finding the header among the first rows of a text table or spreadsheet, and naming the columns."""

import re
from collections.abc import Sequence
from itertools import pairwise

import polars as pl

from clustering.formats.options import ReadOptions
from clustering.formats.schema.column_names import UNIT_SPELLINGS, words_of
from clustering.formats.schema.column_roles import candidates, names_a_position
from clustering.formats.table import FAULT, literal_name, visible_columns

HEADER_SEARCH_ROWS = 100
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?")


def find_header(rows: Sequence[Sequence[str]], options: ReadOptions) -> int | None:
    """The index of the fullest row that names a position's columns, which skips any titles above it."""
    found = [
        index
        for index, cells in enumerate(rows)
        if not any(_NUMBER.fullmatch(cell) for cell in cells[:2]) and names_a_position(cells, options)
    ]
    # A summary of a row or two may come first, under a header of its own.
    summaries = {one for one, other in pairwise(found) if 2 <= other - one <= 4 and rows[one] != rows[other]}
    return max(
        (index for index in found if index not in summaries),
        key=lambda index: sum(map(bool, rows[index])),
        default=None,
    )


def header_at(rows: Sequence[Sequence[str]], index: int) -> tuple[int, list[str]]:
    """The index of the first row of data, and what to call the columns."""
    return index + 1, column_names(rows[index], *rows[index + 1 : index + 2])


def guess_header(rows: Sequence[Sequence[str]]) -> tuple[int, list[str]]:
    """Like `header_at`, for a table in which no column name was recognised."""
    widths = [sum(map(bool, cells)) for cells in rows]
    index = next(index for index, width in enumerate(widths) if width > max(widths) / 2)
    if any(_NUMBER.fullmatch(cell) for cell in rows[index]):
        return index, column_names([""] * len(rows[index]))
    return index + 1, column_names(rows[index])


def column_names(header: Sequence[str], below: Sequence[str] = ()) -> list[str]:
    """Distinct names. A row of units `below` the header, as ERDDAP writes, is worked into them."""
    has_units = any(cell.casefold() == "degrees_north" for cell in below)
    names: list[str] = []
    for index, cell in enumerate(header):
        name = literal_name(cell.replace("\0", "")) or f"column {index + 1}"
        unit = below[index] if has_units and index < len(below) else ""
        measured = unit and (candidates("altitude", [name]) or candidates("speed", [name]))
        if measured or UNIT_SPELLINGS.get("".join(words_of(unit)), "deg") != "deg":
            name += f" ({unit})"
        names.append(name if name not in names else f"{name} (column {index + 1})")
    return names


def without_empty_rows(frame: pl.DataFrame) -> pl.DataFrame:
    filled = [pl.col(FAULT) > 0] if FAULT in frame.columns else []
    columns = visible_columns(frame)
    # Looking at one column settles it for nearly every frame.
    if frame[columns[0]].str.strip_chars().str.len_bytes().fill_null(0).min():
        return frame
    filled += [pl.col(name).str.strip_chars() != "" for name in columns]
    return frame.filter(pl.any_horizontal(filled))
