"""A run as a download: its corrected result, its report, or what it takes to repeat it."""

import json
from collections.abc import Iterator
from datetime import UTC
from importlib.metadata import version
from io import BytesIO
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any, NamedTuple

import shapely
from django.contrib.gis.db.models.functions import AsWKB
from django.db import transaction
from django.db.models import F, Q, QuerySet

from clustering.engine.analysis.wording import require_routes
from clustering.engine.traffic.corridors import outline_of
from clustering.errors import InputError
from clustering.formats.writers.layers import Layer, event_layer, summary_layer, track_layer
from clustering.formats.writers.result_rows import ResultRow, duration_and_speed
from clustering.formats.writers.results import FORMATS, save_layer
from clustering.models import Run
from clustering.services.reports import report_of
from clustering.services.stored_events import event_row
from clustering.services.traffic.figures import figures_of, lines_of, summary_rows
from clustering.tracks.arrays import Array
from clustering.units import METRIC

# In the order of ResultRow.
COLUMNS = (
    "track__object_id", "track__started_at", "track__ended_at", "track__position_count",
    "cohort__cluster__number", "cohort__cluster__name", "firmness", "outlier_score", "outlier", "representative",
    "cohort__machine_cluster__number", "cohort__cluster__colour", "reviewed", "cohort__cluster__approved",
    "cohort__cluster__notes", "track__length_m",
)  # fmt: skip
CONTENTS = {
    "tracks": "All tracks",
    "representatives": "Representatives",
    "summary": "Table of clusters",
    "events": "Events",
}


# An export holds so many tracks or events at a time.
AT_ONCE = 2000


class Export(NamedTuple):
    name: str
    media_type: str
    # Open, and at its start. Closing it frees its space.
    content: IO[bytes]


def export_run(run: Run, format_name: str, of: str) -> Export:
    run.require_result()
    name = f"{run.series.dataset} {run}"
    if format_name == "settings":
        settings = json.dumps(_settings(run), indent=2)
        return Export(f"{name} settings.json", "application/json", BytesIO(settings.encode()))
    if format_name == "html":
        return Export(f"{name} report.html", "text/html; charset=utf-8", BytesIO(report_of(run).encode()))
    if format_name not in FORMATS:
        raise InputError(f"The format must be one of {', '.join(FORMATS)}, html and settings.")
    if of not in CONTENTS:
        raise InputError("An export is of tracks, representatives, summary or events.")
    kind = FORMATS[format_name]
    if of in ("tracks", "representatives"):
        parts = _tracks(run, of == "representatives", format_name != "csv")
    else:
        parts = iter([_summary(run)]) if of == "summary" else _events(run)
    # Outside a transaction, PostgreSQL would copy the whole answer before it gave a part.
    with transaction.atomic(), TemporaryDirectory(prefix="trajsite-") as folder:
        save_layer(path := Path(folder, f"result{kind.extension}"), parts)
        return Export(f"{name} {of}{kind.extension}", kind.media_type, path.open("rb"))


def _in_parts(query: QuerySet[Any, Any]) -> Iterator[list[Any]]:
    """At least one part. All are from one query, so they agree even if someone is editing."""
    rows = query.iterator(AT_ONCE)
    yield [*islice(rows, AT_ONCE)]
    while part := [*islice(rows, AT_ONCE)]:
        yield part


def _tracks(run: Run, only_representatives: bool, with_lines: bool) -> Iterator[Layer]:
    shown = run.found.filter(size__gt=F("outliers"), representative__isnull=False)
    is_representative = Q(track__in=shown.values("representative"))
    members = run.memberships.annotate(representative=is_representative).order_by("track")
    if only_representatives:
        members = members.filter(is_representative)

    def layer(found: list[tuple[Any, ...]]) -> Layer:
        own = (each[: len(COLUMNS)] for each in found)
        rows = [ResultRow._make(each + duration_and_speed(each[1], each[2], each[-1])) for each in own]
        return track_layer(rows, lambda: shapely.from_wkb([bytes(each[-1]) for each in found]))

    return map(
        layer, _in_parts(members.values_list(*COLUMNS, *([AsWKB("track__line")] if with_lines else [])))
    )


def _summary(run: Run) -> Layer:
    figures = figures_of(run, clusters := run.shown_clusters())

    def outlines() -> list[tuple[Array, Any]]:
        lines = lines_of(keys := [each.representative_id or 0 for each in clusters])
        return [outline_of(lines[key], each.corridor) for key, each in zip(keys, figures, strict=True)]

    return summary_layer(summary_rows(run, clusters, figures), outlines)


def _events(run: Run) -> Iterator[Layer]:
    require_routes(run.engine_settings)

    def layer(events: list[Any]) -> Layer:
        rows = [event_row(each, METRIC, UTC) for each in events]
        return event_layer(rows, lambda: shapely.from_wkb([bytes(each.line) for each in events]))

    return map(layer, _in_parts(run.events.described().defer("stretch").annotate(line=AsWKB("stretch"))))


def _settings(run: Run) -> dict[str, object]:
    return {
        "trajsite": version("trajsite"),
        "run": run.settings | {"filter": run.series.track_filter},
        "uploads": run.uploads,
    }
