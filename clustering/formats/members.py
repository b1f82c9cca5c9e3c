"""Reading the files of one upload. Small ones of one format are converted together, which is many times faster."""

import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from clustering.errors import InputError
from clustering.formats.conversion import convert
from clustering.formats.detection import read_tables
from clustering.formats.limits import LimitError
from clustering.formats.options import QuestionError
from clustering.formats.schema.detected import DetectedSchema
from clustering.formats.table import FAULT, FILE, FRAME_ROWS, LINE, Source, Table, text_frame
from clustering.tracks.positions import Positions

SMALL_BYTES = 300_000
Converted = tuple[Positions, DetectedSchema]


class MemberReader:
    """Notes how each file was `understood`, and why any file of an archive was `passed_over`."""

    def __init__(self, enough: float) -> None:
        self.enough, self.rows = enough, 0
        self.understood: list[DetectedSchema] = []
        self.passed_over: list[InputError] = []
        # The small files that wait: the first one's table and source, and the number and the rows of all.
        self._first: tuple[Table, Source] | None = None
        self._files = 0
        self._waiting: list[Mapping[str, Any]] = []

    def read(self, sources: Iterable[Source]) -> Iterator[Positions]:
        for source in sources:
            try:
                converted = self._in_any_known_encoding(source)
            except InputError as error:
                if not source.unpacked or _stops_archive(error, source.name):
                    raise
                self.passed_over.append(error)
                continue
            # Flushing first keeps the files in their order.
            if converted or len(self._waiting) >= FRAME_ROWS // 5:
                converted = [*self._flush(), *converted]
            yield from self._noted(converted)
            if self.rows + len(self._waiting) >= self.enough:
                break
        yield from self._noted(self._flush())

    def _noted(self, converted: Iterable[Converted]) -> Iterator[Positions]:
        for positions, schema in converted:
            self.understood.append(schema)
            self.rows += len(positions)
            yield positions

    def _in_any_known_encoding(self, source: Source) -> list[Converted]:
        """An earlier answer about the encoding holds if the file then turns out to have that answer's layout."""
        try:
            return self._convert(source)
        except QuestionError as question:
            if question.option != "encoding" or "encoding" in source.options.model_fields_set:
                raise
            for encoding in {
                answers["encoding"] for answers in source.recall.values() if "encoding" in answers
            }:
                with suppress(InputError):
                    found = self._convert(
                        replace(source, options=source.options.model_copy(update={"encoding": encoding})),
                        may_wait=False,
                    )
                    if all(
                        source.recall.get(schema.layout_key, {}).get("encoding") == encoding
                        for _, schema in found
                    ):
                        for _, schema in found:
                            schema.inherited.append("encoding")
                        return found
            raise

    def _convert(self, source: Source, *, may_wait: bool = True) -> list[Converted]:
        converted = []
        for table in read_tables(source):
            if may_wait and self._joins_the_waiting(table, source):
                return []
            if found := convert(table, source, self._room(source), self.enough - self.rows):
                converted.append(found)
        if not converted:
            raise InputError(f"{source.name} has no rows with positions.")
        return converted

    def _joins_the_waiting(self, table: Table, source: Source) -> bool:
        if not (table.rows and source.unpacked) or table.notes or "id" in table.names:
            return False
        if source.path.stat().st_size > SMALL_BYTES or (self._first and self._first[0].names != table.names):
            return False
        if rows := [{**row, FILE: source.name} for row in table.rows()]:
            self._first = self._first or (table, source)
            self._files += 1
            self._waiting += rows
        return bool(rows)

    def _flush(self) -> list[Converted]:
        if not self._first:
            return []
        (table, source), files = self._first, self._files
        frame = text_frame(self._waiting, [LINE, FAULT, FILE, *table.names])
        self._first, self._files, self._waiting = None, 0, []
        found = convert(replace(table, frames=lambda: [frame]), source, self._room(source), math.inf)
        return [(found[0], found[1].model_copy(update={"files": files}))] if found else []

    def _room(self, source: Source) -> int:
        return source.limits.rows - self.rows - len(self._waiting)


def _stops_archive(error: InputError, name: str) -> bool:
    """Whether one member's error fails the whole archive. Errors typical of a read-me file only skip the member."""
    if not isinstance(error, QuestionError):
        return isinstance(error, LimitError)
    if error.option == "encoding":
        return name.lower().removesuffix(".gz").endswith((".csv", ".tsv", "json", ".jsonl"))
    return error.option not in ("lat_column", "lon_column")
