from typing import Any

import numpy as np
from django.db.models import Case, F, FloatField, Func, QuerySet, When

from clustering.engine.statements.extents import extents_of
from clustering.storage.bulk_rows import binary_rows
from clustering.tracks.arrays import Array


def seconds_of(time: str) -> Func:
    """A column of times, as seconds since 1970."""
    return Func(F(time), template="date_part('epoch', %(expressions)s)", output_field=FloatField())


def stored_extents(tracks: QuerySet[Any]) -> tuple[Array, Array]:
    """The keys and the extents of some stored tracks, in any order."""

    def number(column: str, template: str) -> Func:
        return Func(F(column), template=f"({template})::float8", output_field=FloatField())

    times = map(seconds_of, ("started_at", "ended_at"))
    # A line is slow to read, so it is left alone where there are times.
    heads = (
        Case(When(started_at=None, then=number("line", f"ST_{axis}(ST_StartPoint(%(expressions)s))")))
        for axis in "XY"
    )
    rows = binary_rows(tracks.values_list("object_key", "pk", *times, "position_count", "length_m", *heads))
    table = np.array([row[1:] for row in rows], float).reshape(-1, 7)
    starts, ends, counts, metres = table.T[1:5]
    return table[:, 0].astype(int), extents_of(
        [row[0] for row in rows], starts, ends, counts, metres, table[:, 5:]
    )
