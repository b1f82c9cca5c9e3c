"""A stored run as a report, and a dataset as a thumbnail."""

import numpy as np

from clustering.engine.analysis.changes import TRAFFIC_KINDS
from clustering.engine.traffic.corridors import centreline_of
from clustering.models import ChangeReport, Dataset, Run
from clustering.palette import UNCLUSTERED_COLOUR
from clustering.reports.report import Report, report_html, thumbnail_svg
from clustering.services.snapshots import snapshot_of
from clustering.services.stored_events import event_row
from clustering.services.traffic.figures import figures_of, lines_of, summary_rows
from clustering.tracks.arrays import as_datetime
from clustering.units import counted, rate_in_words

THUMBNAIL_LINES = 80


def report_of(run: Run, *, stands_in: bool = False) -> str:
    """It `stands_in` if the run that was asked for is gone."""
    series, dataset, summaries = run.series, run.series.dataset, run.cluster_summaries()
    shown = [each for each in summaries if each.members]
    figures, lines = figures_of(run, shown), lines_of(keys := [each.representative_id or 0 for each in shown])
    events, extents = run.events.matching(None, None).described().defer("stretch"), snapshot_of(run).extents
    return report_html(
        Report(
            title=dataset.name,
            subtitle=f"{run}, by {series.by}"
            + f", limited to: {series.filter}" * bool(series.track_filter)
            + ", in place of a run that has been deleted" * stands_in,
            by=series.by,
            units=dataset.shown_units,
            zone=dataset.zone,
            first=as_datetime(np.fmin.reduce(extents["start"], initial=np.nan)),
            last=as_datetime(np.fmax.reduce(extents["end"], initial=np.nan)),
            outliers=sum(each.outliers for each in summaries),
            clusters=summary_rows(run, shown, figures),
            lines=[centreline_of(lines[key], each.corridor) for key, each in zip(keys, figures, strict=True)],
            events=[event_row(each, dataset.shown_units, dataset.zone) for each in events]
            if run.has_events
            else None,
            changes=_changes(run.reports.last()),
            notes={each.cluster.number: each.cluster.notes for each in shown},
            approved=frozenset(each.cluster.number for each in shown if each.cluster.approved),
        )
    )


def _changes(report: ChangeReport | None) -> list[str]:
    if report is None or report.is_first:
        return ["There is no earlier result to compare this one with."]
    is_placing = report.earlier == report.run
    since = "before the newest tracks were placed" if is_placing else report.earlier or "the run before"
    changes = report.described_changes()
    sentences = [f"Since {since}: {report.summary or 'the traffic is as usual'}."]
    for each in changes:
        if each["kind"] in TRAFFIC_KINDS:
            figures = (
                f"from {each['before']:,} to {counted(each['after'], 'track')}"
                if each["usual_per_day"] is None
                else f"{rate_in_words(each['per_day'])} a day, usually {rate_in_words(each['usual_per_day'])}"
            )
            sentences.append(f"{each['kind'].capitalize()}: {each['cluster']}, {figures}.")
    if regrouped := sum(each["kind"] not in TRAFFIC_KINDS for each in changes):
        sentences.append(f"{counted(regrouped, 'cluster')} regrouped, which is no change in traffic.")
    return sentences


def thumbnail_of(dataset: Dataset, run: Run | None) -> str | None:
    """The busiest clusters, or else a few tracks. None if there are none."""
    if shown := run.busiest_clusters()[:THUMBNAIL_LINES] if run else []:
        lines = lines_of(keys := [each.representative_id or 0 for each in shown])
        colours, trips = [each.cluster.colour for each in shown], [each.members for each in shown]
        return thumbnail_svg([centreline_of(lines[key], None) for key in keys], colours, trips, 3.2)
    if not (some := lines_of(dataset.tracks.current().values_list("pk", flat=True)[:THUMBNAIL_LINES])):
        return None
    plain = [centreline_of(each, None) for each in some.values()]
    return thumbnail_svg(plain, [UNCLUSTERED_COLOUR] * len(plain), [1] * len(plain), 1)
