"""A run as a download: its corrected result, its report, or what it takes to repeat it."""

import json
from datetime import UTC
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import shapely
from django.contrib.gis.db.models.functions import AsWKB
from django.db.models import F, Q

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
    "cluster__number", "cluster__name", "firmness", "outlier_score", "outlier", "representative",
    "machine_cluster__number", "cluster__colour", "reviewed", "cluster__approved", "cluster__notes", "track__length_m",
)  # fmt: skip
CONTENTS = {
    "tracks": "All tracks",
    "representatives": "Representatives",
    "summary": "Table of clusters",
    "events": "Events",
}


class Export(NamedTuple):
    name: str
    media_type: str
    content: bytes


def export_run(run: Run, format_name: str, of: str) -> Export:
    run.require_result()
    name = f"{run.series.dataset} {run}"
    if format_name == "settings":
        return Export(
            f"{name} settings.json", "application/json", json.dumps(_settings(run), indent=2).encode()
        )
    if format_name == "html":
        return Export(f"{name} report.html", "text/html; charset=utf-8", report_of(run).encode())
    if format_name not in FORMATS:
        raise InputError(f"The format must be one of {', '.join(FORMATS)}, html and settings.")
    if of not in CONTENTS:
        raise InputError("An export is of tracks, representatives, summary or events.")
    kind = FORMATS[format_name]
    if of in ("tracks", "representatives"):
        layer = _tracks(run, of == "representatives", format_name != "csv")
    else:
        layer = _summary(run) if of == "summary" else _events(run)
    with TemporaryDirectory(prefix="trajsite-") as folder:
        save_layer(path := Path(folder, f"result{kind.extension}"), layer)
        return Export(f"{name} {of}{kind.extension}", kind.media_type, path.read_bytes())


def _tracks(run: Run, only_representatives: bool, with_lines: bool) -> Layer:
    shown = run.found.filter(size__gt=F("outliers"), representative__isnull=False)
    is_representative = Q(track__in=shown.values("representative"))
    members = run.memberships.annotate(representative=is_representative).order_by("track")
    if only_representatives:
        members = members.filter(is_representative)
    # One query for both, so that rows and lines agree even if someone is editing.
    found = list(members.values_list(*COLUMNS, *([AsWKB("track__line")] if with_lines else [])))
    own = (each[: len(COLUMNS)] for each in found)
    rows = [ResultRow._make(each + duration_and_speed(each[1], each[2], each[-1])) for each in own]
    return track_layer(rows, lambda: shapely.from_wkb([bytes(each[-1]) for each in found]))


def _summary(run: Run) -> Layer:
    figures = figures_of(run, clusters := run.shown_clusters())

    def outlines() -> list[tuple[Array, Any]]:
        lines = lines_of(keys := [each.representative_id or 0 for each in clusters])
        return [outline_of(lines[key], each.corridor) for key, each in zip(keys, figures, strict=True)]

    return summary_layer(summary_rows(run, clusters, figures), outlines)


def _events(run: Run) -> Layer:
    require_routes(run.engine_settings)
    events = list(run.events.described().defer("stretch").annotate(line=AsWKB("stretch")))
    rows = [event_row(each, METRIC, UTC) for each in events]
    return event_layer(rows, lambda: shapely.from_wkb([bytes(each.line) for each in events]))


def _settings(run: Run) -> dict[str, object]:
    return {
        "trajsite": version("trajsite"),
        "run": run.settings | {"filter": run.series.track_filter},
        "uploads": run.uploads,
    }
