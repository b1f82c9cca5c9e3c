"""GeoLife's .plt files. The object is the user, whose number is the folder above "Trajectory"."""

import re
from collections.abc import Iterator

import polars as pl

from clustering.formats.table import FAULT, LINE, Source, Table, fixed_layout
from clustering.tracks.reasons import Reason

HEADER_LINES = 6
NO_ALTITUDE = -777


def read(source: Source) -> Iterator[Table]:
    source.check_document_size()
    lines = pl.DataFrame(
        list(source.log_lines())[HEADER_LINES:], {LINE: pl.UInt32, "text": pl.String}, orient="row"
    )
    cells = pl.col("text").str.split(",")
    lat, lon, _, altitude, _, date, clock = (cells.list.get(i, null_on_oob=True) for i in range(7))
    frame = lines.select(
        LINE,
        pl.when(cells.list.len() != 7).then(Reason.MALFORMED.value).alias(FAULT),
        time=date + "T" + clock + "Z",
        lat=lat,
        lon=lon,
        altitude=altitude,
    )
    if user := re.search(r"([^/\\]+)[/\\]trajectory[/\\][^/\\]+$", source.name, re.IGNORECASE):
        frame = frame.with_columns(id=pl.lit(user[1]))
    layout = fixed_layout(frame.columns, altitude_unit="ft", missing={"altitude": (NO_ALTITUDE,)})
    yield Table("GeoLife", lambda: [frame], layout)
