"""Telling formats apart by their first bytes, since file names often mislead."""

import re
from collections.abc import Iterator
from importlib import import_module
from pathlib import PurePath

from clustering.errors import InputError
from clustering.formats.options import ReadOptions
from clustering.formats.schema.column_roles import names_a_position
from clustering.formats.table import Source, Table

HEAD_BYTES = 16384
_START = rb"\A(\xef\xbb\xbf)?\s*"
# The first pattern found wins. Each reader is imported only when needed, along with its library.
_READERS = (
    (rb"\APAR1", "parquet"),
    (rb"\APK\x03\x04", "spreadsheets"),
    (rb"\A(SQLite format 3\x00|\x00\x00\x27\x0a)", "gis_layers"),
    (rb"(?s)\A.{8}\.FIT", "fit"),
    (_START + rb"<[?!a-zA-Z]|\A(\xff\xfe<\x00|\xfe\xff\x00<)", "gpx_tcx"),
    (_START + rb'\x1e?(\{\s*["}]|\[\s*[\[\]{])', "json_records"),
    (_START + rb"(?i:Geolife trajectory)", "geolife"),
    (rb"!\w\wVD[MO],\d", "ais"),
    (rb"\$G[A-Z](RMC|GGA|GLL|GSV|GSA),", "nmea"),
    (rb"[\r\n]H[FOP]DTE", "igc"),
    (rb"[A-Z]{2}\d{6}[,;\t].{1,60}\s+\d{8}[,;\t]\s*\d{1,4}[,;\t].{1,20}\d[NS][,;\t]", "hurdat"),
)
# If no pattern matches, the extension picks the reader, so that the error is about the expected format.
_BY_SUFFIX = {
    ".json": "json_records",
    ".geojson": "json_records",
    ".gpx": "gpx_tcx",
    ".kml": "gpx_tcx",
    ".tcx": "gpx_tcx",
}


def read_tables(source: Source) -> Iterator[Table]:
    with source.path.open("rb") as file:
        head = file.read(HEAD_BYTES)
    if not head.removeprefix(b"\xef\xbb\xbf").strip():
        raise InputError(f"{source.name} is empty.")
    if head.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{source.name} is an old or password-protected workbook. Save it as .xlsx or CSV.")
    reader = _reader(head, source.name)
    tables: Iterator[Table] = import_module(f"clustering.formats.readers.{reader}").read(source)
    return tables


def is_lines(head: bytes) -> bool:
    """Whether a file that starts with `head` is line-based, so that it can be cut after any line and still be read."""
    return b"\0" not in head and _reader(head, "") in ("delimited", "ais", "nmea")


def _reader(head: bytes, name: str) -> str:
    expected = _BY_SUFFIX.get(PurePath(name).suffix.lower(), "delimited")
    found = next((reader for pattern, reader in _READERS if re.search(pattern, head)), expected)
    return "delimited" if found in ("ais", "nmea") and _is_decoded(head) else found


def _is_decoded(head: bytes) -> bool:
    """Whether it is a table of positions that keeps each raw sentence in a column."""
    header, *lines = head.decode(errors="replace").splitlines()
    is_log = any(line.startswith(("$", "!", "\\")) for line in lines)
    return not is_log and names_a_position(re.split(r"[,;|\t]", header), ReadOptions())
