"""A result's tables with their geometries, as any format takes them."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import shapely

from clustering.formats.writers.result_rows import EventRow, ResultRow, SummaryRow
from clustering.tracks.arrays import Array


class Layer(NamedTuple):
    name: str
    # Each column's type, as annotated.
    columns: dict[str, Any]
    rows: Sequence[tuple[Any, ...]]
    # Gives the columns and rows that a map has, and a line or a polygon for each row. Only a map format calls this.
    mapped: Callable[[], tuple[dict[str, Any], Sequence[tuple[Any, ...]], Array]]


def _plain(name: str, kind: type, rows: Sequence[tuple[Any, ...]], lines: Callable[[], Array]) -> Layer:
    return Layer(name, kind.__annotations__, rows, lambda: (kind.__annotations__, rows, lines()))


def track_layer(rows: Sequence[ResultRow], lines: Callable[[], Array]) -> Layer:
    return _plain("tracks", ResultRow, rows, lines)


def event_layer(rows: Sequence[EventRow], stretches: Callable[[], Array]) -> Layer:
    return _plain("events", EventRow, rows, stretches)


def summary_layer(rows: Sequence[SummaryRow], shapes: Callable[[], list[tuple[Array, Any]]]) -> Layer:
    """`shapes` gives each cluster's centreline, and its corridor or None. On a map each is a row, with a `part`."""

    def mapped() -> tuple[dict[str, Any], list[tuple[Any, ...]], Array]:
        parts = [
            ((*row, part), shape)
            for row, (centre, corridor) in zip(rows, shapes(), strict=True)
            for part, shape in (("centreline", shapely.LineString(centre)), ("corridor", corridor))
            if shape
        ]
        columns = SummaryRow.__annotations__ | {"part": str}
        return columns, [row for row, _ in parts], np.array([shape for _, shape in parts], object)

    return Layer("clusters", SummaryRow.__annotations__, rows, mapped)
