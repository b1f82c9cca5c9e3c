"""The download of every row that was set aside."""

from typing import BinaryIO

import numpy as np
import polars as pl

from clustering.formats.table import FRAME_ROWS
from clustering.formats.writers.spreadsheet_cells import inert_cell
from clustering.tracks.arrays import Array
from clustering.tracks.positions import Positions
from clustering.tracks.reasons import Reason


def write_set_aside(positions: Positions, reasons: Array, out: BinaryIO, *, header: bool = True) -> None:
    """CSV of the rows that are not kept. Leave out the `header` to add a further batch."""
    names = ("file", "object_id", "unreadable")
    labels = pl.DataFrame(
        {name: [inert_cell(getattr(label, name)) or None for label in positions.labels] for name in names},
        dict.fromkeys(names, pl.String),
    )
    reason_texts = pl.Series([reason.text for reason in Reason])
    rows = np.flatnonzero(reasons != Reason.KEPT)
    for start in range(0, max(len(rows), 1), FRAME_ROWS):
        some = rows[start : start + FRAME_ROWS]
        samples, texts = positions.samples.take(some), labels[positions.label_of[some]]
        frame = pl.DataFrame(
            {
                "file": texts["file"],
                "line": positions.lines[some],
                "reason": reason_texts.gather(reasons[some]),
                "object_id": texts["object_id"],
                "time": pl.Series(np.rint(samples["time"] * 1e6))
                .cast(pl.Int64, strict=False)
                .cast(pl.Datetime),
                "lat": pl.Series(samples["lat"], nan_to_null=True),
                "lon": pl.Series(samples["lon"], nan_to_null=True),
                "unreadable": texts["unreadable"],
            }
        )
        frame.write_csv(out, include_header=header and not start, datetime_format="%Y-%m-%dT%H:%M:%S%.fZ")
