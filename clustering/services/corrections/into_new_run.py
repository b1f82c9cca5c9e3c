"""Reapplies a series' merges, splits, moves and marks in its new run, each as a correction that can be undone."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from django.db.models import Q

from clustering.engine.cluster.landmarks import nearest
from clustering.models import Cluster, Correction, Run, RunCluster
from clustering.services.lineage import NOWHERE, Lineage, RunRows
from clustering.tracks.arrays import Array
from clustering.tracks.cleaning.report import counted

Kind = Correction.Kind
# The tracks of a correction, by the number of the cluster that it left them in.
Outcome = dict[int, list[int]]
GONE = "Its tracks are not in this run."


def carry_corrections(
    run: Run, rows: RunRows, clusters: Sequence[Cluster], earlier: Lineage
) -> list[dict[str, str]]:
    """Carries the earlier run's corrections, and any made since in older runs. Lists what could not be."""
    series = run.series
    late = Correction.awaiting_next_run(series)
    log = series.corrections.filter(Q(run=earlier.run) | Q(run__in=late.values("run")), undone_at=None)
    replay, wanted = Replay(run, rows, clusters), set(late)
    pasts = {earlier.run.pk: EarlierClusters(earlier)}
    for correction in log.select_related("run").order_by("created_at", "revision"):
        assert correction.run is not None
        if correction.run.pk not in pasts:
            pasts[correction.run.pk] = EarlierClusters(Lineage(correction.run, rows.track_ids))
        past, outcome = pasts[correction.run.pk], replay.outcome_of(correction)
        for number, tracks in outcome.items():
            past.clusters[past.lineage.rows_of(tracks)] = number
        if correction.run == earlier.run or correction in wanted:
            replay.carry(correction, outcome, past)
    return replay.not_carried


class EarlierClusters:
    """An earlier run's clusters, as they stood after the correction that is being carried."""

    def __init__(self, lineage: Lineage) -> None:
        self.lineage, self.clusters = lineage, lineage.machine.copy()


class Replay:
    """Reapplies corrections to the new run. `now` is each row's cluster number, kept in step with the memberships."""

    def __init__(self, run: Run, rows: RunRows, clusters: Sequence[Cluster]) -> None:
        self.run, self.rows = run, rows
        self.now = np.array([*(cluster.number for cluster in clusters), NOWHERE])[rows.labels]
        self.clusters = {cluster.number: cluster for cluster in run.series.clusters.all()}
        self.numbers = {cluster.pk: number for number, cluster in self.clusters.items()}
        self.not_carried: list[dict[str, str]] = []
        # For each row that a user moved or marked: its track id in the earlier run, and (cluster, is outlier).
        self.decided: dict[int, tuple[int, tuple[int, bool]]] = {}

    def outcome_of(self, correction: Correction) -> Outcome:
        outcome = defaultdict(list)
        for track, cluster in correction.changes.values_list("track", "cluster_after"):
            outcome[self.numbers[cluster]].append(track)
        return outcome

    def carry(self, original: Correction, outcome: Outcome, past: EarlierClusters) -> None:
        groups = {number: past.lineage.rows_of(tracks) for number, tracks in outcome.items()}
        groups = {number: rows[self.now[rows] != NOWHERE] for number, rows in groups.items()}
        groups = {number: rows for number, rows in groups.items() if len(rows)}
        if not groups:
            problem = GONE
        elif original.kind == Kind.MERGE:
            problem = self._merge(original, groups, past)
        elif original.kind == Kind.SPLIT:
            self._split(original, groups, past)
            problem = (
                "The tracks of one of its parts are not in this run." if len(groups) < len(outcome) else ""
            )
        else:
            problem = self._move_or_mark(original, outcome, past)
        if problem:
            self.not_carried.append({"what": original.summary, "why": problem})

    def _merge(self, original: Correction, groups: dict[int, Array], past: EarlierClusters) -> str:
        """Merges into the target every new cluster that consists mostly of the merged tracks, new tracks included."""
        [(number, merged)] = groups.items()
        target = self._matching_cluster(number, past, merged) or number
        emptied = [
            int(host)
            for host, count in zip(*np.unique(self.now[merged], return_counts=True), strict=True)
            for inside in [self.now == host]
            if host != target
            and 2 * count > (past.clusters[inside] != NOWHERE).sum()
            and 2 * count >= min(inside.sum(), len(merged))
        ]
        # Tracks already in the target are recorded too, in case a later run separates them again.
        going = np.union1d(np.flatnonzero(np.isin(self.now, emptied)), merged[self.now[merged] == target])
        self._record(original, {target: going}, target, emptied)
        is_done = 2 * (self.now[merged] == target).sum() >= len(merged)
        return "" if is_done else "This run puts most of those tracks in with another cluster."

    def _split(self, original: Correction, groups: dict[int, Array], past: EarlierClusters) -> None:
        """Earlier tracks go to the parts that they were in, and each new one follows the track most like it."""
        source = self.numbers[original.cluster_id] if original.cluster_id else NOWHERE
        hosts = [_commonest(self.now[rows]) for rows in groups.values()]
        remainder = np.flatnonzero(np.isin(self.now, [*groups]) & (past.clusters == source))
        home = self._matching_cluster(source, past, remainder[:0])
        if len(remainder) and home in (source, *groups):
            # The engine gave a cluster a split-off part's number: it found that part with another boundary, or it
            # matched the unsplit cluster to it. Tracks that had stayed in the source cluster go back there.
            groups = groups | {source: np.union1d(remainder, groups.get(source, remainder))}
        wanted = self.now.copy()
        for part, rows in groups.items():
            wanted[rows] = part
        in_hosts, is_known = np.isin(self.now, hosts), past.clusters != NOWHERE
        examples = np.flatnonzero(is_known & (in_hosts | np.isin(wanted, [*groups])))
        if len(fresh := np.flatnonzero(in_hosts & ~is_known)):
            neighbours = examples[
                nearest(self.rows.features[fresh], self.rows.features[examples], 1)[0][:, 0]
            ]
            wanted[fresh] = np.where(
                np.isin(wanted[neighbours], [*groups]), wanted[neighbours], wanted[fresh]
            )
        moves = {part: np.flatnonzero(wanted == part) for part in groups}
        # Record the cluster that is being split, so that tracks placed into it later are split too.
        whole = next((host for host in hosts if host not in groups), home or source)
        self._record(original, moves, whole, [part for part in groups if part != whole])

    def _move_or_mark(self, original: Correction, outcome: Outcome, past: EarlierClusters) -> str:
        """Reapplies a move or a mark, to the corrected tracks and their successors only."""
        outlier = original.kind == Kind.OUTLIER
        moves: dict[int, Array] = {}
        gone = without_cluster = overruled = 0
        for number, tracks in outcome.items():
            became = past.lineage.rows_by_track(tracks)
            successors = {track: self._own(np.array(rows)) for track, rows in became.items()}
            successors = {track: rows for track, rows in successors.items() if len(rows)}
            gone += len(tracks) - len(successors)
            rows = past.lineage.rows_of([*successors])
            is_made = original.kind == Kind.MOVE and self.clusters[number].made_by_hand
            target = NOWHERE if outlier else number if is_made else self._matching_cluster(number, past, rows)
            if target is None:
                without_cluster += len(successors)
                continue
            # A new track that was joined from two corrected tracks can go to only one cluster.
            rows = np.setdiff1d(rows, np.concatenate([rows[:0], *moves.values()]))
            moves[target] = np.union1d(moves.get(target, rows[:0]), rows)
            overruled += sum(
                self._overrules(track, each, (target, outlier)) for track, each in successors.items()
            )
        into = next(iter(moves), None) if original.kind == Kind.MOVE else None
        self._record(original, moves, into, [], outlier=outlier, reviewed=True)
        problems = [
            gone and f"This run lacks {counted(gone, 'track')} of it.",
            without_cluster and f"This run has no such cluster for {counted(without_cluster, 'track')}.",
            overruled and f"It overrules an older decision on {counted(overruled, 'track')} since joined up.",
        ]
        return " ".join(problem for problem in problems if problem)

    def _overrules(self, track: int, rows: Array, decision: tuple[int, bool]) -> bool:
        older = [self.decided[row] for row in rows if row in self.decided]
        self.decided |= dict.fromkeys(rows.tolist(), (track, decision))
        return any(other != track and its != decision for other, its in older)

    def _matching_cluster(self, number: int, past: EarlierClusters, without: Array) -> int | None:
        """The cluster itself if it is in the new run, or else the one that took most of its other tracks."""
        if number in self.now:
            return number
        went = self.now[np.setdiff1d(np.flatnonzero(past.clusters == number), without)]
        home = _commonest(went) if len(went) else NOWHERE
        return None if home == NOWHERE else home

    def _own(self, rows: Array) -> Array:
        own: Array = rows[rows < self.rows.own]
        return own

    def _record(
        self,
        original: Correction,
        moves: dict[int, Array],
        cluster: int | None,
        others: list[int],
        **flags: bool,
    ) -> None:
        """`moves` has the rows that go to each cluster, and under NOWHERE those that only get the flags."""
        for number, rows in moves.items():
            if number != NOWHERE:
                self.now[rows] = number
        moves = {number: self._own(rows) for number, rows in moves.items() if len(self._own(rows))}
        if not moves:
            return
        copy = Correction.objects.create(
            series=self.run.series,
            run=self.run,
            revision=self.run.series.next_revision(),
            user_id=original.user_id,
            kind=original.kind,
            summary=original.summary,
            cluster=self.clusters.get(cluster or NOWHERE),
            carried=True,
        )
        Correction.objects.filter(pk=copy.pk).update(created_at=original.created_at)
        copy.others.set([self.clusters[number] for number in others])
        for number, rows in moves.items():
            state: dict[str, object] = {**flags}
            if number != NOWHERE:
                state["cluster"] = self.clusters[number].pk
                RunCluster.objects.get_or_create(run=self.run, cluster=self.clusters[number])
            members = self.run.memberships.filter(track__in=[self.rows.track_ids[row] for row in rows])
            copy.change(members, copy.revision, **state)


def _commonest(numbers: Array) -> int:
    values, counts = np.unique(numbers, return_counts=True)
    return int(values[counts.argmax()])
