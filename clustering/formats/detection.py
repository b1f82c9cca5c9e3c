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
    (rb'\n\{".*\}\s*\n\{"', "json_records"),
    (_START + rb"(?i:Geolife trajectory)", "geolife"),
    (rb"!\w\wVD[MO],\d", "ais"),
    (rb"\$[A-Z]{2}(RMC|GGA|GLL|GSV|GSA),|(?m:^\$[A-Z]{5},.*\*[0-9A-F]{2}\s*$)", "nmea"),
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


# Files that people may upload by mistake, or that hold tracks in a form that is not read.
_OTHER_FORMATS = {
    b"\xff\xd8\xff": "a JPEG picture",
    b"\x89PNG": "a PNG picture",
    b"GIF8": "a GIF picture",
    b"%PDF": "a PDF document",
    b"7z\xbc\xaf": "a 7z archive",
    b"Rar!": "a RAR archive",
    b"\x28\xb5\x2f\xfd": "a Zstandard archive",
    b"\x89HDF": "an HDF5 or netCDF file",
    b"CDF\x01": "a netCDF file",
    b"CDF\x02": "a netCDF file",
}
# Text has hardly any of these. NUL is left out, since it pads cells and fills half of UTF-16.
_CONTROL_BYTES = bytes([*range(1, 9), *range(14, 26)])


def read_tables(source: Source) -> Iterator[Table]:
    with source.path.open("rb") as file:
        head = file.read(HEAD_BYTES)
    if not head.removeprefix(b"\xef\xbb\xbf").strip():
        raise InputError(f"{source.name} is empty.")
    if head.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{source.name} is an old or password-protected workbook. Save it as .xlsx or CSV.")
    reader = _reader(head, source.name)
    if reader == "delimited":
        reader = _reader(_as_utf8(head, source), source.name)
    tables: Iterator[Table] = import_module(f"clustering.formats.readers.{reader}").read(source)
    return tables


def _as_utf8(head: bytes, source: Source) -> bytes:
    """The start of a text file in the encoding that was given. Anything that is no text is refused."""
    kind = next((kind for magic, kind in _OTHER_FORMATS.items() if head.startswith(magic)), None)
    text = (
        head.decode(source.options.encoding, "replace").encode(errors="replace")
        if source.options.encoding
        else head
    )
    if not kind and b",\0" in text and 3 * text.count(0) > len(text):
        raise source.encoding_question(["utf-16", "utf-16-le", "utf-16-be"])
    is_odd = 50 * (len(text) - len(text.translate(None, _CONTROL_BYTES))) > len(text)
    if kind or (is_odd and text.decode(errors="replace").count("\ufffd") > 1):
        raise InputError(
            f"{source.name} is {kind or 'in an unknown format'}, not a track file that Trajsite reads."
        )
    return text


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
