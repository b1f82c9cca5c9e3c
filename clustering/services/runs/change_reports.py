"""Records what a run, or a placing of new tracks, changed in its series."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from clustering.engine.analysis.changes import changes_between
from clustering.models import ChangeReport, Run
from clustering.services.lineage import NOWHERE, Lineage
from clustering.storage.bulk_rows import columns_of


def cluster_sizes(run: Run) -> dict[int, int]:
    return {each.cluster.number: each.members for each in run.cluster_summaries() if each.members}


def report_run(
    run: Run, track_ids: Sequence[int], earlier: Lineage | None, not_carried: list[dict[str, str]]
) -> ChangeReport:
    report = _blank(run, run.name, is_first=earlier is None)
    if earlier:
        before, after = cluster_sizes(earlier.run), dict(report.sizes)
        now = dict(
            zip(*columns_of(run.memberships.filter(outlier=False), "track", "cluster__number"), strict=True)
        )
        then = np.where(earlier.was_outlier, NOWHERE, earlier.cluster).tolist()
        pairs = zip(then, (now.get(track, NOWHERE) for track in track_ids), strict=False)
        flows = Counter(pair for pair in pairs if NOWHERE not in pair)
        known_outliers = {track for track, was in zip(track_ids, earlier.was_outlier, strict=False) if was}
        report.earlier, report.stored_changes = earlier.run, changes_between(before, after, flows)
        report.new_outliers = [track for track in _undecided_outliers(run) if track not in known_outliers]
        report.shared, report.stayed = flows.total(), sum(flows[number, number] for number in after)
        lost = run.series.clusters.filter(number__in=before.keys() - after.keys()).order_by("number")
        report.not_carried = not_carried + [
            {
                "what": f"The name, notes and approval of {cluster}",
                "why": "No cluster of this run continues it.",
            }
            for cluster in lost
            if cluster.is_described
        ]
    report.save()
    return report


def report_placing(run: Run, before: dict[int, int], track_ids: Sequence[int]) -> ChangeReport:
    report = _blank(run, f"Placing into {run}", is_first=False)
    report.earlier, report.stored_changes = run, changes_between(before, dict(report.sizes), {})
    placed = set(track_ids)
    report.new_outliers = [track for track in _undecided_outliers(run) if track in placed]
    report.shared = report.stayed = sum(before.values())
    report.save()
    return report


def _blank(run: Run, title: str, *, is_first: bool) -> ChangeReport:
    summaries = run.cluster_summaries()
    return ChangeReport(
        series=run.series,
        run=run,
        title=title,
        is_first=is_first,
        sizes=[(each.cluster.number, each.members) for each in summaries if each.members],
        outliers=sum(each.outliers for each in summaries),
    )


def _undecided_outliers(run: Run) -> list[int]:
    """The ids of the unreviewed outliers, highest outlier score first."""
    outliers = run.memberships.filter(outlier=True, reviewed=False).order_by("-outlier_score", "track")
    return list(outliers.values_list("track", flat=True))
