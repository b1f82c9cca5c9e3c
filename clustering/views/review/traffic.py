"""The Traffic tab: the table of clusters, origins and destinations, a line's counts, and two periods."""

from collections import Counter
from typing import Any

from clustering.engine.traffic.crossings import Gate
from clustering.engine.traffic.periods import Comparison
from clustering.errors import InputError
from clustering.models import Run
from clustering.palette import BUSIER_COLOUR, OUTLIER_COLOUR, QUIETER_COLOUR
from clustering.services.traffic.counts import compare_in, count_crossings, trips_between
from clustering.services.traffic.figures import days_of, summary_of
from clustering.views.review.page_state import PageState

TABS = {
    "table": "Clusters",
    "matrix": "Origin–destination",
    "line": "Across a line",
    "periods": "Two periods",
}
COLUMNS = {
    "cluster_name": "Cluster",
    "tracks": "Tracks",
    "per_day": "A day",
    "objects": "Objects",
    "length_m": "Length",
    "width_m": "Width",
    "duration_s": "Duration",
}
# The matrix has the busiest origins and destinations, and one row and column for the rest.
MATRIX_ORIGINS, MATRIX_DESTINATIONS = 40, 12
CHANGES = {
    1: {"key": "busier", "name": "Busier", "colour": BUSIER_COLOUR},
    -1: {"key": "quieter", "name": "Quieter", "colour": QUIETER_COLOUR},
    0: {"key": "same", "name": "Within chance", "colour": OUTLIER_COLOUR},
}


def traffic_context(run: Run, page_state: PageState) -> dict[str, Any]:
    parts = {"table": _table, "matrix": _matrix, "line": _line, "periods": _periods}
    context = {"tabs": TABS, "days": days_of(run)}
    try:
        return context | parts[str(page_state.view)](run, page_state)
    except InputError as error:
        return context | {"mistake": str(error)}


def _table(run: Run, page_state: PageState) -> dict[str, Any]:
    column, is_descending = page_state.order.lstrip("-"), page_state.order.startswith("-")
    rows = sorted(summary_of(run), key=lambda row: getattr(row, column) or 0, reverse=is_descending)
    columns = [
        {
            "title": title,
            # Figures start with the largest.
            "next": "-" * (not is_descending if name == column else name != "cluster_name") + name,
            "order": name == column and ("descending" if is_descending else "ascending"),
        }
        for name, title in COLUMNS.items()
    ]
    return {"rows": rows, "columns": columns}


def _matrix(run: Run, page_state: PageState) -> dict[str, Any]:
    pairs = trips_between(run)
    origins, destinations = Counter[str](), Counter[str]()
    for (origin, destination), count in pairs.items():
        origins[origin] += count
        destinations[destination] += count
    rows, columns = (
        [name for name, _ in names.most_common(most)] + [None] * (len(names) > most)
        for names, most in ((origins, MATRIX_ORIGINS), (destinations, MATRIX_DESTINATIONS))
    )
    cells = Counter[tuple[str | None, str | None]]()
    for (origin, destination), count in pairs.items():
        cells[origin if origin in rows else None, destination if destination in columns else None] += count
    return {
        "destinations": columns,
        "matrix": [(row, [cells[row, column] for column in columns]) for row in rows],
        "most": max(cells.values(), default=0),
        "pairs": [(*ends, count) for ends, count in pairs.most_common()],
    }


def _line(run: Run, page_state: PageState) -> dict[str, Any]:
    if not page_state.gate:
        return {}
    found = count_crossings(run, Gate.parse(page_state.gate.split(",")), page_state.filter)
    clusters = {each.cluster.number: each.cluster for each in run.cluster_summaries()}
    return {
        "directions": found.directions,
        "rows": [(clusters.get(number), *counts, sum(counts)) for number, counts in found.counts.items()],
        "totals": [
            *(totals := [sum(each) for each in zip(*found.counts.values(), strict=True)]),
            sum(totals),
        ],
    }


def comparison_of(run: Run, page_state: PageState) -> tuple[Comparison, dict[int, dict[str, str]]]:
    """With how to draw each cluster, by its number."""
    found = compare_in(run, *page_state.periods, page_state.filter)
    signs = {
        each.cluster: each.beyond_chance * (1 if each.difference > 0 else -1) for each in found.differences
    }
    return found, {number: CHANGES[sign] for number, sign in signs.items()}


def _periods(run: Run, page_state: PageState) -> dict[str, Any]:
    found, styles = comparison_of(run, page_state)
    clusters = {each.cluster.number: each.cluster for each in run.cluster_summaries()}
    keys = Counter(style["key"] for style in styles.values())
    return {
        "period_days": found.days,
        "rows": [(clusters[each.cluster], each, styles[each.cluster]) for each in found.differences],
        "legend": [(style, keys[style["key"]]) for style in CHANGES.values()],
    }
