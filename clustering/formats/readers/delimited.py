"""CSV and its relatives, read a block at a time so that size does not matter."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import TextIO

import polars as pl

from clustering.errors import InputError
from clustering.formats.limits import LimitError
from clustering.formats.providers import LAYOUTS
from clustering.formats.schema.headers import (
    HEADER_SEARCH_ROWS,
    find_header,
    guess_header,
    header_at,
    without_empty_rows,
)
from clustering.formats.table import FAULT, LINE, MOST_COLUMNS, Source, Table
from clustering.tracks.reasons import Reason

BLOCK_CHARACTERS = 8_000_000
HEAD_CHARACTERS = 200_000
LONGEST_LINE = 8_000_000

# An open quote that is not closed within so many lines is a stray one.
LONGEST_RECORD_LINES = 50
_SEPARATORS = {",": "CSV", ";": "CSV with semicolons", "\t": "TSV", "|": "CSV with bars", " ": "spaced text"}
_OVERFLOW = "\0overflow"

csv.field_size_limit(LONGEST_LINE)


def read(source: Source) -> Iterator[Table]:
    with source.text() as text:
        head = text.read(HEAD_CHARACTERS).removeprefix("\ufeff").split("\n")[:HEADER_SEARCH_ROWS]
    separator, skipped, names = _structure(head, source)
    if len(names) > MOST_COLUMNS:
        raise LimitError(f"{source.name} is over the limit of {MOST_COLUMNS:,} columns.")

    def frames() -> Iterator[pl.DataFrame]:
        line = 1 + skipped
        for block in _blocks(source, skipped):
            lines = block.count("\n")
            frame = _parse(block, lines, separator, names)
            yield without_empty_rows(frame.with_columns(pl.col(LINE) + line))
            line += lines

    yield Table(_SEPARATORS[separator], frames)


def _structure(head: list[str], source: Source) -> tuple[str, int, list[str]]:
    """The separator, how many lines come before the data, and the column names."""
    splits = {}
    for separator in _SEPARATORS:
        rows = [next(csv.reader([line], delimiter=separator, skipinitialspace=True), []) for line in head]
        splits[separator] = [[cell.strip() for cell in cells] for cells in rows]
    found = {separator: find_header(rows, source.options) for separator, rows in splits.items()}
    # Spaces split titles and names too, so they count only when nothing else does.
    widths = {s: len(splits[s][index]) * (s != " ") for s, index in found.items() if index is not None}
    usual = {s: sorted(len(cells) for cells in rows if cells) for s, rows in splits.items()}
    usual_width = {s: sizes[len(sizes) // 2] if sizes else 0 for s, sizes in usual.items()}
    likeliest = max("\t;|,", key=lambda s: usual_width[s] > 1)
    if widths and (any(widths.values()) or usual_width[likeliest] < 2):
        separator = max(widths, key=widths.__getitem__)
        return separator, *header_at(splits[separator], found[separator] or 0)

    separator = likeliest if usual_width[likeliest] > 1 else " "
    for layout in LAYOUTS:
        pattern = layout.row_pattern
        if pattern and any(re.fullmatch(pattern, ",".join(cells)) for cells in splits[separator]):
            return separator, 0, layout.signature.split()
    if usual_width[separator] < 2 or not any(map(any, splits[separator])):
        raise InputError(f"{source.name} is neither a table nor in a track format that Trajsite reads.")
    return separator, *guess_header(splits[separator])


def _blocks(source: Source, skipped: int) -> Iterator[str]:
    """Whole lines, ending outside quotes."""
    with source.text() as text:
        for _ in range(skipped):
            _rest_of_line(text, source)
        while block := text.read(BLOCK_CHARACTERS):
            rest = _rest_of_line(text, source, begun=len(block) - block.rfind("\n") - 1)
            source.report_place(text)
            block += rest
            quotes = block.count('"') if '"' in block else 0
            for _ in range(LONGEST_RECORD_LINES):
                if quotes % 2:
                    block += (rest := _rest_of_line(text, source))
                    quotes += rest.count('"')
            yield block.removeprefix("\ufeff") + ("" if block.endswith("\n") else "\n")


def _rest_of_line(text: TextIO, source: Source, begun: int = 0) -> str:
    """`begun` of the line's characters have been read already, and count towards the limit."""
    rest = text.readline(LONGEST_LINE + 1)
    if begun + len(rest.removesuffix("\n")) > LONGEST_LINE:
        raise LimitError(f"{source.name} has a line over the limit of {LONGEST_LINE:,} characters.")
    return rest


def _parse(block: str, lines: int, separator: str, names: list[str]) -> pl.DataFrame:
    """The block's rows as text, with lines counted from 0. A row with too many cells is marked malformed."""
    schema = dict.fromkeys([*names, _OVERFLOW], pl.String)
    frame = None
    # Polars is far quicker but gives no line numbers, so its result is used only if each line made one row.
    if separator != " " and not ('"' in block and f'{separator} "' in block):
        with suppress(pl.exceptions.PolarsError):
            frame = pl.read_csv(
                block.encode(),
                has_header=False,
                separator=separator,
                schema=schema,
                truncate_ragged_lines=True,
                missing_columns="insert",
                row_index_name=LINE,
            )
    if frame is None or len(frame) != lines:
        records = _records(block.split("\n")[:-1], separator, len(names))
        frame = pl.DataFrame(list(records), {LINE: pl.UInt32, **schema}, orient="row")
    broken = pl.col(_OVERFLOW).str.strip_chars().str.len_bytes().fill_null(0) > 0
    return frame.with_columns((broken.cast(pl.UInt8) * Reason.MALFORMED.value).alias(FAULT)).drop(_OVERFLOW)


def _records(lines: list[str], separator: str, width: int) -> Iterator[list[int | str | None]]:
    index = 0
    while index < len(lines):
        ahead = (lines[i].strip(" ") + "\n" for i in range(index, len(lines)))
        reader = csv.reader(
            islice(ahead, LONGEST_RECORD_LINES), delimiter=separator, skipinitialspace=True, strict=True
        )
        try:
            cells, used = next(reader), reader.line_num
        except csv.Error:
            # A stray quote is just a character, and must not swallow the lines after it.
            cells, used = lines[index].split(separator), 1
        yield [index, *(cell or None for cell in (cells + [""] * width)[:width]), "".join(cells[width:])]
        index += used
