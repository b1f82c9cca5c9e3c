"""A result as one HTML file that needs nothing else, and prints well."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime, tzinfo
from itertools import islice
from typing import NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from clustering.engine.analysis.figures import figure_of
from clustering.engine.events.kinds import Kind
from clustering.formats.writers.result_rows import EventRow, SummaryRow
from clustering.reports.maps import StillMap
from clustering.reports.sketches import sketch
from clustering.tracks.arrays import Array
from clustering.tracks.compass import POINTS as COMPASS_POINTS
from clustering.units import Units, duration_in_words, rate_in_words

MAP_SIZE, THUMBNAIL_SIZE = (900, 620), (320, 180)
Routes = list[tuple[SummaryRow, Array]]

LISTED_EVENTS, MARKED_EVENTS = 100, 20
# A second map is worth its page if it is this many times closer.
CLOSER = 2.5
NUMBERED_CLUSTERS = 20

_templates = Environment(
    loader=PackageLoader("clustering.reports"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
)


class Report(NamedTuple):
    title: str
    # Which run it is, and what it was limited to.
    subtitle: str
    by: str
    units: Units
    zone: tzinfo
    first: datetime | None
    last: datetime | None
    outliers: int
    clusters: Sequence[SummaryRow]
    # Each cluster's centreline.
    lines: Sequence[Array]
    # The oddest first, in the report's units. None if none were sought.
    events: Sequence[EventRow] | None
    # Sentences on what changed, the first of which says since when.
    changes: Sequence[str] = ()
    # By cluster number.
    notes: dict[int, str] = {}
    approved: frozenset[int] = frozenset()


def report_html(report: Report) -> str:
    pairs = sorted(zip(report.clusters, report.lines, strict=True), key=lambda pair: -pair[0].tracks)
    events = report.events or ()
    return _templates.get_template("report.html").render(
        report=report,
        rows=[(row, sketch(figure_of(line))) for row, line in pairs],
        tracks=report.outliers + sum(row.tracks for row in report.clusters),
        names={row.cluster: row.cluster_name for row in report.clusters},
        events=events[:LISTED_EVENTS],
        kinds=Counter(each.kind for each in events).most_common(),
        titles={kind.value: kind.title_text for kind in Kind},
        maps=_maps(pairs, events[:MARKED_EVENTS], report.units) if pairs else [],
        duration=duration_in_words,
        rate=rate_in_words,
        day=lambda time: f"{(local := time.astimezone(report.zone)).day} {local:%b %Y}",
    )


def _maps(pairs: Routes, events: Sequence[EventRow], units: Units) -> list[dict[str, object]]:
    """One of all the routes and, where the busiest are crowded into a corner of it, a closer one of those."""
    lines = [line for _, line in pairs]
    whole = StillMap(lines, *MAP_SIZE)
    closer = (
        StillMap(lines[:count], *MAP_SIZE) for count in range(min(len(lines), NUMBERED_CLUSTERS), 2, -1)
    )
    close = [*islice((each for each in closer if each.scale > CLOSER * whole.scale), 1)]
    return [_drawn(each, pairs, events, units) for each in (whole, *close)]


def _drawn(still: StillMap, pairs: Routes, events: Sequence[EventRow], units: Units) -> dict[str, object]:
    rows, lines = zip(*pairs, strict=True)
    ends = [end for row, line in pairs for end in ((row.origin, line[0]), (row.destination, line[-1]))]
    ends = [(name, point) for name, point in ends if name.lower() not in COMPASS_POINTS]
    # Off the middle, so that a route and its return get a number each.
    numbers = [(str(row.cluster), line[len(line) // 3]) for row, line in pairs[:NUMBERED_CLUSTERS]]
    # The busiest routes' places go first, then their numbers, and then the places that there is room for.
    labels = still.labels(ends[:8] + numbers + ends[8:])
    colours = {str(row.cluster): row.colour for row in rows[:NUMBERED_CLUSTERS]}
    return {
        "still": still,
        "strokes": still.strokes(lines, [row.colour for row in rows], [row.tracks for row in rows], 6),
        "places": [each for each in labels if each.text not in colours],
        "numbers": [(each, colours[each.text]) for each in labels if each.text in colours],
        "marks": [still.pixels(np.array([[each.lon, each.lat]]))[0].round(1).tolist() for each in events],
        "bar": still.scale_bar(units),
    }


def thumbnail_svg(lines: Sequence[Array], colours: Sequence[str], trips: Sequence[int], widest: float) -> str:
    still = StillMap(lines, *THUMBNAIL_SIZE)
    strokes = still.strokes(lines, colours, trips, widest)
    return _templates.get_template("thumbnail.svg").render(still=still, strokes=strokes)
