"""A run as a download: its corrected result, or what it takes to repeat it."""

import json
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import shapely
from django.contrib.gis.db.models.functions import AsWKB
from django.db.models import F, Q

from clustering.errors import InputError
from clustering.formats.writers.result_rows import ResultRow
from clustering.formats.writers.results import FORMATS, save_results
from clustering.models import Run

# In the order of ResultRow.
COLUMNS = (
    "track__object_id", "track__started_at", "track__ended_at", "track__position_count",
    "cluster__number", "cluster__name", "firmness", "outlier_score", "outlier", "representative",
    "machine_cluster__number", "cluster__colour", "reviewed", "cluster__approved", "cluster__notes",
)  # fmt: skip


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
    if format_name not in FORMATS:
        raise InputError(f"The format must be one of {', '.join(FORMATS)} and settings.")
    if of not in ("tracks", "representatives"):
        raise InputError("An export is of tracks or of representatives.")
    shown = run.found.filter(size__gt=F("outliers"), representative__isnull=False)
    is_representative = Q(track__in=shown.values("representative"))
    members = run.memberships.annotate(representative=is_representative).order_by("track")
    if of == "representatives":
        members = members.filter(is_representative)
    kind = FORMATS[format_name]
    # One query for both, so that rows and lines agree even if someone is editing.
    found = list(members.values_list(*COLUMNS, *([] if format_name == "csv" else [AsWKB("track__line")])))
    rows = [ResultRow._make(each[: len(COLUMNS)]) for each in found]
    with TemporaryDirectory(prefix="trajsite-") as folder:
        path = Path(folder, f"result{kind.extension}")
        save_results(path, rows, lambda: shapely.from_wkb([bytes(each[-1]) for each in found]))
        return Export(f"{name} {of}{kind.extension}", kind.media_type, path.read_bytes())


def _settings(run: Run) -> dict[str, object]:
    return {
        "trajsite": version("trajsite"),
        "run": run.settings | {"filter": run.series.track_filter},
        "uploads": run.uploads,
    }
