"""Excel workbooks. Every sheet that names a position's columns is read."""

import re
import zipfile
from collections.abc import Iterator

import fastexcel

from clustering.errors import InputError
from clustering.formats.limits import LimitError
from clustering.formats.schema.headers import (
    HEADER_SEARCH_ROWS,
    find_header,
    guess_header,
    header_at,
    without_empty_rows,
)
from clustering.formats.table import LINE, Source, Table
from clustering.formats.unpacking import DAMAGE

MOST_CELLS = 50_000_000


def read(source: Source) -> Iterator[Table]:
    try:
        _check_cell_count(source)
        book = fastexcel.read_excel(source.path.read_bytes())
        sheets = {
            name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            for name in book.sheet_names
        }
    except (fastexcel.FastExcelError, *DAMAGE, OSError, ValueError):
        raise InputError(f"{source.name} is damaged, and cannot be opened as a workbook.") from None
    heads = {
        name: [[(cell or "").strip() for cell in row] for row in cells.head(HEADER_SEARCH_ROWS).iter_rows()]
        for name, cells in sheets.items()
    }
    heads = {name: rows for name, rows in heads.items() if any(map(any, rows))}
    starts = {
        name: header_at(rows, index)
        for name, rows in heads.items()
        if (index := find_header(rows, source.options)) is not None
    }
    starts = starts or {name: guess_header(heads[name]) for name in list(heads)[:1]}
    notes = [
        f"Sheet {name!r} names no latitude and longitude, and was not read."
        for name in heads
        if name not in starts
    ]
    for name, (start, columns) in starts.items():
        sheets[name].columns = columns
        frame = without_empty_rows(sheets[name].with_row_index(LINE, 1).slice(start))
        yield Table("Excel", [frame].copy, notes=notes, part=name if len(starts) > 1 else None)


def _check_cell_count(source: Source) -> None:
    """A sheet is loaded as a full grid, so one stray cell in a far corner could exhaust memory."""
    with zipfile.ZipFile(source.path) as book:
        for name in book.namelist():
            width = height = 0
            with book.open(name) as part:
                while block := part.read(2**24):
                    columns = set(re.findall(rb"c r=[\"']([A-Z]{1,3})\d", block))
                    width = max([width, *map(_column_number, columns)])
                    height = max([height, *map(int, re.findall(rb"row r=[\"'](\d{1,9})", block))])
            if width * height > MOST_CELLS:
                raise LimitError(
                    f"A sheet of {source.name} spans {height:,} rows and {width:,} columns, over the "
                    f"limit of {MOST_CELLS:,} cells. Save it as CSV."
                )


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))
