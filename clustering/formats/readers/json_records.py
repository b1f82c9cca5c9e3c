"""JSON and JSON Lines. Plain records are read here, and the kinds with a reader of their own are passed on."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise
from typing import Any

import polars as pl

from clustering.errors import InputError
from clustering.formats.options import ReadOptions
from clustering.formats.providers import UNNAMED_FIELDS
from clustering.formats.readers.geojson import geojson_table, is_geojson
from clustering.formats.readers.readsb import is_trace, trace_table
from clustering.formats.schema.column_roles import candidates, names_a_position
from clustering.formats.table import FAULT, FRAME_ROWS, LINE, PART, Source, Table, text_frame
from clustering.tracks.reasons import Reason

# Numbers stay as they were written, so that long ids keep every digit.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
_FIRST_LINES_CHARACTERS = 2**22


def read(source: Source) -> Iterator[Table]:
    try:
        yield _json_lines(source) if _is_json_lines(source) else _document(source)
    except RecursionError:
        raise InputError(f"{source.name} is nested too deeply to be a track file.") from None


def _decode(text: str) -> Any:
    # The database cannot store a NUL, and in a name it would pass for one of the hidden columns.
    return _DECODER.decode(re.sub(r"(\\\\)|\\u0000", r"\1", text) if r"\u0000" in text else text)


def _parsed(line: str) -> Any:
    try:
        return _decode(line.strip("\x1e\ufeff \t\n"))
    except (ValueError, RecursionError):
        return None


def _is_json_lines(source: Source) -> bool:
    with source.text() as text:
        lines = re.split(r"\n\s*", text.read(_FIRST_LINES_CHARACTERS).strip(), maxsplit=5)
    # The first line may be damaged, or a comment. In a single document, a comma parts one record from the next.
    whole = [isinstance(_parsed(line), dict) for line in lines[:5]]
    return len(lines) > 1 and (whole[0] or any(map(all, pairwise(whole))))


def _json_lines(source: Source) -> Table:
    def documents() -> Iterator[tuple[int, Any]]:
        with source.text() as text:
            yield from ((number, _parsed(line)) for number, line in enumerate(text, 1) if line.strip())

    if any(is_geojson(document) for _, document in islice(documents(), 5)):
        source.check_document_size()
        return geojson_table(list(documents()))

    def frames() -> Iterator[pl.DataFrame]:
        rows, columns = _numbered_rows(documents()), None
        while batch := list(islice(rows, FRAME_ROWS // 2)):
            frame = text_frame(batch, columns)
            columns = frame.columns
            yield frame

    return Table("JSON Lines", frames)


def _document(source: Source) -> Table:
    source.check_document_size()
    try:
        with source.text() as text:
            document = _decode(text.read().removeprefix("\ufeff"))
    except json.JSONDecodeError as error:
        raise InputError(f"{source.name} is damaged or cut short, and is not valid JSON: {error}.") from None
    if is_trace(document):
        return trace_table(document)
    items = document if isinstance(document, list) else [document]
    if items and is_geojson(items[0]):
        return geojson_table(list(enumerate(items, 1)))
    rows = _numbered_rows((0, item) for item in items)
    frame = text_frame([row | {LINE: number} for number, row in enumerate(rows, 1)])
    return Table("JSON", lambda: [frame])


def _numbered_rows(documents: Iterable[tuple[int, Any]]) -> Iterator[dict[str, Any]]:
    for line, document in documents:
        if isinstance(document, dict):
            yield from ({LINE: line, FAULT: 0, **row} for row in _rows(document))
        else:
            yield {LINE: line, FAULT: Reason.MALFORMED.value}


def _rows(record: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """A record as flat rows: one, or one for each entry of the main lists of records inside it."""
    if not any(isinstance(value, list | dict) for value in record.values()):
        yield record
        return
    for (key, beside), names in UNNAMED_FIELDS.items():
        if (
            beside in record
            and isinstance(entries := record.get(key), list)
            and all(isinstance(each, list) for each in entries)
        ):
            record = record | {key: [dict(zip(names.split(), each, strict=False)) for each in entries]}
    if (columns := _as_columns(record)) is not None:
        yield from columns
        return
    fields = dict(_flattened(record))
    lists = {name: value for name, value in fields.items() if isinstance(value, list)}
    nested = {name: value for name, value in lists.items() if value and isinstance(value[0], dict)}
    # A list of numbers is a position or a line; as text, it is read like one in a table's cell.
    own = fields | {name: str(value).replace("'", "") for name, value in lists.items()}
    if not nested:
        yield own
        return
    own = {name: value for name, value in own.items() if name not in lists}
    outer_id = {"id": own["id"]} if "id" in own else {}
    keys = max(nested.values(), key=len)[0].keys()
    alike = {name: entries for name, entries in nested.items() if entries[0].keys() == keys}
    for name, entries in alike.items():
        inner = chain.from_iterable(_rows(entry) if isinstance(entry, dict) else [{}] for entry in entries)
        # Lists with the same keys are different objects' tracks. The outer record's id overrides an entry's id.
        yield from (own | row | outer_id | ({PART: name} if len(alike) > 1 else {}) for row in inner)


def _as_columns(record: dict[str, Any]) -> list[dict[str, Any]] | None:
    """The rows of a table that is stored by column, in one of the ways pandas writes."""
    if isinstance(record.get("columns"), list) and isinstance(record.get("data"), list):
        names = list(map(str, record["columns"]))
        return [dict(zip(names, row, strict=False)) for row in record["data"] if isinstance(row, list)]
    values = list(record.values())
    if all(isinstance(value, dict) and value and all(map(str.isdecimal, value)) for value in values):
        return [{name: column.get(key) for name, column in record.items()} for key in values[0]]
    lists = {name: value for name, value in record.items() if isinstance(value, list) and value}
    flat = {name: value for name, value in lists.items() if not isinstance(value[0], list | dict)}
    if len(flat) < 2 or len(flat) < len(lists) or len({len(value) for value in flat.values()}) > 1:
        return None
    # One position may have lists too, such as its coordinates or the axes of its sensors.
    single = [name for name, value in _flattened(record) if name not in flat or len(value) <= 3]
    listed = [name for name, value in flat.items() if len(value) > 3 or not candidates("position", [name])]
    if names_a_position(single, ReadOptions()) and not names_a_position(listed, ReadOptions()):
        return None
    return [record | dict(zip(flat, row, strict=True)) for row in zip(*flat.values(), strict=True)]


def _flattened(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
