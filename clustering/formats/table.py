"""What every reader gives: rows with named columns, not yet interpreted."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

import polars as pl

from clustering.errors import InputError
from clustering.formats.limits import LimitError, Limits, check_bytes
from clustering.formats.options import ROLES, QuestionError, ReadOptions, Recall, Role
from clustering.formats.providers import Layout

# Where the row is in its file: its line, or its number among the rows, features or records.
LINE = "\0line"
# Optional: a `Reason` for which the reader already rules the row out.
FAULT = "\0fault"
# Optional: the name of the line or track that the row is part of, meaningful only within its file.
PART = "\0part"
# Optional: the file that the row is from, where many small ones are converted together.
FILE = "\0file"
FRAME_ROWS = 250_000
MOST_COLUMNS = 2000
LONGEST_LOG_LINE = 10_000


class LoosePartError(InputError):
    """The file can be read only together with others."""


@dataclass(frozen=True)
class Source:
    """A plain file to read. `name` is what the user calls it; `path` is where it lies."""

    path: Path
    name: str
    options: ReadOptions
    limits: Limits
    # Whether it came out of an archive, so that the files beside it are the upload's too.
    unpacked: bool = False
    # Called with the fraction of the file read so far, by the readers of formats that get large.
    progress: Callable[[float], None] = lambda share: None
    recall: Recall = field(default_factory=dict)
    # The options were given for several files at once, so they give way to what this one says itself.
    shared: bool = False

    @contextmanager
    def text(self) -> Iterator[TextIO]:
        encoding = self.options.encoding or "utf-8"
        try:
            with self.path.open(encoding=encoding) as text:
                yield text
        except UnicodeError:
            raise self.encoding_question(["cp1252", "utf-16", "gb18030", "utf-8"]) from None

    def encoding_question(self, choices: Sequence[str]) -> QuestionError:
        encoding = (self.options.encoding or "utf-8").upper()
        question = f"{self.name} is not {encoding} text. Save it as UTF-8, or name its encoding."
        return QuestionError(question, "encoding", choices)

    def log_lines(self) -> Iterator[tuple[int, str]]:
        """The numbered lines of a device's log, less the empty ones. Line noise spoils only its own line."""
        with self.path.open(encoding=self.options.encoding or "utf-8-sig", errors="replace") as text:
            lines = iter(lambda: text.readline(LONGEST_LOG_LINE), "")
            for number, raw in enumerate(lines, 1):
                if number % 10_000 == 0:
                    self.report_place(text)
                if line := raw.strip():
                    yield number, line

    def report_place(self, text: TextIO) -> None:
        self.progress(text.buffer.tell() / self.path.stat().st_size)

    def check_document_size(self) -> None:
        check_bytes(
            self.path.stat().st_size, self.limits.document_bytes, f"{self.name}, which is read whole,"
        )


@dataclass(frozen=True)
class Table:
    format: str
    # Gives the rows afresh on each call, a frame at a time, all with the same columns.
    frames: Callable[[], Iterable[pl.DataFrame]]
    # Given by a format that fixes what its columns mean.
    layout: Layout | None = None
    # The columns that hold a geometry's coordinates. No option overrides its latitude and longitude.
    geometry: Mapping[Role, str] | None = None
    crs: str | None = None
    notes: Sequence[str] = ()
    # The sheet or layer, in a file that has several.
    part: str | None = None
    # Given by `fixed_table`: the names of the columns, and the rows that the frames are made of.
    names: Sequence[str] = ()
    rows: Callable[[], Iterable[Mapping[str, Any]]] | None = None


def fixed_layout(names: Sequence[str], **details: Any) -> Layout:
    """The layout of a format whose reader names each column after its role."""
    columns: dict[Role, str] = {role: role if role in names else "" for role in ROLES}
    return Layout("", columns=columns, **details)


def fixed_table(
    name: str, names: Sequence[str], rows: Callable[[], Iterable[Mapping[str, Any]]], **details: Any
) -> Table:
    def frames() -> Iterator[pl.DataFrame]:
        remaining = iter(rows())
        while batch := list(islice(remaining, FRAME_ROWS // 5)):
            yield text_frame(batch, [LINE, FAULT, *names])

    return Table(name, frames, fixed_layout(names, **details), names=names, rows=rows)


def text_frame(rows: Sequence[Mapping[str, Any]], names: Sequence[str] | None = None) -> pl.DataFrame:
    """The named columns, or all there are, as text. Rows may leave columns out."""
    names = names or list(dict.fromkeys(chain.from_iterable(rows)))
    if len(names) > MOST_COLUMNS:
        raise LimitError(f"The file is over the limit of {MOST_COLUMNS:,} columns or properties.")

    def column(name: str) -> pl.Series:
        values = [row.get(name) for row in rows]
        if name in (LINE, FAULT):
            return pl.Series(name, values, pl.UInt32, strict=False)
        return pl.Series(name, [None if value is None else str(value) for value in values], pl.String)

    try:
        return pl.DataFrame([column(name) for name in names])
    except UnicodeError:
        raise InputError("The file has a \\u escape that is only half of a character.") from None


def literal_name(column: str) -> str:
    """A name that polars will not take for a pattern."""
    return f"({column})" if column == "*" or (column.startswith("^") and column.endswith("$")) else column


def visible_columns(frame: pl.DataFrame) -> list[str]:
    return [name for name in frame.columns if not name.startswith("\0")]


def as_text(column: pl.Series) -> pl.Series:
    """Trimmed text, or null if empty. A whole number has no ".0", whatever type it was stored in."""
    text = column.cast(pl.String)
    if column.dtype.is_float():
        return text.str.strip_suffix(".0").replace("NaN", None)
    # Fixed-width exports pad with NULs, which the database cannot store.
    text = text.str.replace_all("\0", "", literal=True).str.strip_chars()
    blank = text.str.len_bytes() == 0
    return text.set(blank, None) if blank.any() else text
