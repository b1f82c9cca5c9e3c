"""Records what a run, or a placing of new tracks, changed in its series."""

from typing import NamedTuple, Self

import numpy as np
from django.utils import timezone

from clustering.engine.analysis.changes import NOWHERE, changes_between
from clustering.engine.traffic.rates import unusual_rates
from clustering.models import ChangeReport, Run
from clustering.services.runs.lineage import Lineage
from clustering.services.snapshots import Snapshot
from clustering.storage.bulk_rows import keys_of
from clustering.tracks.arrays import Array


class Earlier(NamedTuple):
    """A result, as it stood before a run or a placing."""

    lineage: Lineage
    sizes: dict[int, int]
    unapplied: set[str]

    @classmethod
    def of(cls, run: Run, extents: Array) -> Self:
        """The `extents` are those of the later result's snapshot."""
        sizes = {each.cluster.number: each.members for each in run.shown_clusters()}
        return cls(Lineage(run, extents), sizes, {each["id"] for each in run.unapplied})


def report_changes(run: Run, title: str, earlier: Earlier | None, members: Snapshot) -> ChangeReport:
    report = ChangeReport(series=run.series, run=run, title=title, is_first=earlier is None)
    report.count_tracks(run)
    if earlier:
        lineage, now = earlier.lineage, np.where(members.outliers, NOWHERE, members.clusters)
        # Tracks that have left a moving window still show what is usual.
        gone, their_clusters = lineage.gone
        starts = np.r_[members.starts, gone["start"]]
        # One track with a wrong clock would otherwise be later than all the new ones for good.
        starts[starts > timezone.now().timestamp()] = np.nan
        rates = unusual_rates(
            starts + _sun_offset(run),
            np.r_[now, their_clusters],
            np.r_[lineage.is_new, np.zeros(len(gone), bool)],
        )
        moves = lineage.clusters[~lineage.is_new], now[~lineage.is_new]
        report.earlier = lineage.run
        report.stored_changes = changes_between(earlier.sizes, dict(report.sizes), moves, rates)
        in_clusters = np.minimum(*moves) != NOWHERE
        report.shared, report.stayed = (
            int(in_clusters.sum()),
            int((in_clusters & (moves[0] == moves[1])).sum()),
        )
        undecided = members.take(lineage.is_new & members.outliers & ~members.reviewed)
        oddest_first = np.lexsort([undecided.track_ids, -undecided.outlier_scores])
        report.new_outliers = undecided.track_ids[oddest_first].tolist()
        report.new_events = int(
            np.isin(keys_of(run.events.all(), "track"), members.track_ids[lineage.is_new]).sum()
        )
        report.not_carried = [
            {"what": each["what"], "why": each["why"]}
            for each in run.unapplied
            if each["id"] not in earlier.unapplied
        ]
    report.save()
    return report


def _sun_offset(run: Run) -> float:
    """Seconds from UTC to the sun's time where the busiest cluster is, which tells the days of the week apart."""
    busiest = run.found.exclude(representative=None).order_by("-size", "cluster__number").first()
    return (
        240 * ((busiest.representative.line[0][0] + 180) % 360 - 180)
        if busiest and busiest.representative
        else 0
    )
