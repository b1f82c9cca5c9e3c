"""What a run changed: the panel that lists it, the tracks that the map picks out, and the trend."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from clustering.engine.analysis.changes import TRAFFIC_KINDS
from clustering.models import ChangeReport, Run
from clustering.models.changes import trend
from clustering.storage.bulk_rows import keys_of
from clustering.tracks.arrays import Array
from clustering.views.review.page_state import PageState
from clustering.views.review.selection import Selection

OUTLIERS_LISTED = 10
TREND_WIDTH, TREND_HEIGHT = 120, 24


def changes_context(run: Run, page_state: PageState) -> dict[str, Any]:
    if (report := _chosen_report(run, page_state)) is None:
        return {}
    listed = report.new_outliers[:OUTLIERS_LISTED]
    outliers = run.memberships.filter(track__in=listed).order_by("-outlier_score")
    reports, changes = trend(run.series_id, report.pk), report.described_changes()
    return {
        "report": report,
        "report_count": run.reports.count(),
        "traffic": [each for each in changes if each["kind"] in TRAFFIC_KINDS],
        "regrouped": [each for each in changes if each["kind"] not in TRAFFIC_KINDS],
        "new_outliers": outliers.values("track", "track__object_id", "track__started_at"),
        "more_outliers": len(report.new_outliers) - len(listed),
        "trend": len(reports) > 1 and _trend_chart(run, reports),
    }


def changed_members(selection: Selection, most: int) -> Iterator[tuple[Selection, Array, Array]]:
    """For each run that has some: a sample of the tracks that the report is about, and those to draw in bold."""
    if (report := _chosen_report(selection.run, selection.state)) is None:
        return
    # Regrouped clusters are picked out only where there is no news for them to hide.
    changes = [change for change in report.changes if change.kind in TRAFFIC_KINDS] or report.changes
    here = [change.other or 0 if change.kind == "merged" else change.cluster for change in changes]
    gone = [change.cluster for change in changes if change.kind in ("vanished", "dissolved")]
    parts = [(selection, here, report.new_outliers[:most])]
    if gone and report.earlier and report.earlier != selection.run:
        parts.append((Selection(report.earlier, selection.state), gone, []))
    for each, numbers, outliers in parts:
        members, central = each.members, keys_of(each.run.found.all(), "representative")
        is_changed = each.filtered & np.isin(members.clusters, numbers) & ~members.outliers
        new = each.keys(each.filtered & members.has(np.array(outliers, int)))
        yield (
            each,
            np.union1d(each.keys(is_changed, most // len(parts)), new),
            each.keys(is_changed & members.has(central)),
        )


def _chosen_report(run: Run, page_state: PageState) -> ChangeReport | None:
    """Each placing adds a report to its run. `at` counts back from the newest."""
    return run.reports.reverse()[page_state.at : page_state.at + 1].first() or run.reports.first()


def _trend_chart(run: Run, reports: list[ChangeReport]) -> dict[str, Any]:
    """A line for each cluster, and one for the outliers, each on a scale of its own from zero."""
    sizes = [dict(report.sizes) for report in reports]
    clusters = run.series.clusters.filter(number__in=set().union(*sizes)).order_by("number")
    rows = [{"cluster": each} | _line([size.get(each.number, 0) for size in sizes]) for each in clusters]
    return {
        "rows": rows,
        "outliers": _line([report.outliers for report in reports]),
        "first": reports[0],
        "count": len(reports),
    }


def _line(counts: list[int]) -> dict[str, Any]:
    step, top = TREND_WIDTH / (len(counts) - 1), max(*counts, 1)
    points = " ".join(
        f"{i * step:.1f},{TREND_HEIGHT * (1 - count / top):.1f}" for i, count in enumerate(counts)
    )
    return {"points": points, "first": counts[0], "last": counts[-1], "all": ", ".join(map(str, counts))}
