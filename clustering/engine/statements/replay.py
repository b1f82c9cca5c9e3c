"""What each kind of statement does to a partition."""

import numpy as np

from clustering.engine.cluster.landmarks import nearest
from clustering.engine.statements.log import (
    NO_CLUSTER,
    FirstSightings,
    Found,
    Log,
    Rows,
    Standing,
    Statement,
    locate,
)
from clustering.tracks.arrays import Array
from clustering.tracks.spans import distinct
from clustering.units import counted

GONE = "Its tracks are not in this run."
MIXED = "This run puts those tracks in with another cluster."
# A merge takes in a cluster if at most this share of the tracks that the person could see there were others,
MOST_FOREIGN = 0.25
# and if it has this many of the merged tracks, or they are half of it.
FEWEST_MERGED = 5
# A moved track is with its companions in any cluster that has this share of them.
COMPANY_SHARE = 0.15
# A cluster made by hand reaches this many times as far as its tracks usually lie from the next.
REACH = 2
# New tracks are compared with about this many of a cluster's others.
EXAMPLES = 2000


class Replay:
    """Each row's cluster and flags, as the statements so far leave them. Each method says what it could not do."""

    def __init__(self, rows: Rows, first: FirstSightings, standing: Standing) -> None:
        self.rows, (self.first_seen, self.first_clusters) = rows, first
        self.standing = Standing(*(each.copy() for each in standing))
        self.clusters, self.outliers, self.reviewed = self.standing

    def apply(self, log: Log, start: int = 0) -> list[str]:
        """Takes the statements from `start` on, and says of each why it does not hold in full, or gives ""."""
        effects = {"merge": self.merge, "split": self.split, "outlier": self.mark}
        effects |= {"move": self.move, "confirm": self.move}
        filled = {each.cluster: each for each in log.statements if each.kind == "move"}
        begun = {each.cluster: each.horizon for each in reversed(log.statements) if each.kind in effects}
        problems = [""] * len(log.statements[start:])
        edits = {i: each for i, each in enumerate(log.statements[start:]) if each.kind in effects}
        for i, found in zip(edits, locate([*edits.values()], self.rows.extents, log.kin), strict=True):
            problems[i] = effects[(statement := edits[i]).kind](statement, found)
            if statement.cluster in log.made_by_hand and filled.get(statement.cluster) is statement:
                self.attract(statement.cluster, begun[statement.cluster])
        return problems

    def merge(self, statement: Statement, found: Found) -> str:
        """Joins the clusters that are made of the stated groups, with whatever tracks they have gained."""
        if not len(statement.entries):
            return GONE
        is_stated = ~self.outliers[found.rows]
        numbers = np.union1d(distinct(statement.entries["cluster"]), statement.cluster)
        count = max(self.clusters.max(initial=0), numbers.max()) + 1
        shared = np.bincount(self.clusters[found.rows[is_stated]], minlength=count)
        is_concerned = shared > 0
        is_concerned[numbers] = True
        rows = np.flatnonzero(is_concerned.take(self.clusters))
        clusters, is_known = self.clusters[rows], self.first_seen[rows] <= statement.horizon
        is_member, is_found = ~self.outliers[rows], np.zeros(len(self.clusters), bool)
        is_found[found.rows] = True
        is_foreign = is_known & is_member & ~is_found[rows] & (self.first_clusters[rows] != NO_CLUSTER)
        # Anchors were not in view, so they speak only for a cluster that has nothing else from that time.
        anchors = slice(own := rows.searchsorted(self.rows.own), None)
        is_foreign[anchors] &= ~np.isin(self.first_clusters[rows[anchors]], numbers)
        is_foreign[anchors] &= np.bincount(clusters[:own], is_known[:own], count)[clusters[anchors]] == 0
        foreign, sizes = (np.bincount(clusters, some, count) for some in (is_foreign, is_member))
        is_whole = (shared > 0) & (shared >= np.minimum(FEWEST_MERGED, sizes / 2))
        is_whole[numbers] = True
        is_whole &= is_concerned & (foreign <= MOST_FOREIGN * (shared + foreign))

        into, is_target = statement.cluster, found.clusters == statement.cluster
        if not sizes[into] and len(theirs := distinct(found.rows[is_stated & is_target])):
            # The target may itself be part of a wider cluster here.
            host = _commonest(self.clusters[theirs])
            into = into if is_whole[host] else host
        self.clusters[rows[is_whole[clusters]]] = into
        sources = distinct(found.rows[is_stated & ~is_target])
        return MIXED if 2 * (self.clusters[sources] == into).sum() < len(sources) else ""

    def split(self, statement: Statement, found: Found) -> str:
        """The stated tracks go to their parts, and each later one follows the track that is most like it."""
        if not len(found.rows):
            return GONE
        is_there = np.isin(self.clusters, self.clusters[found.rows]) & ~self.outliers
        is_known, is_stated = self.first_seen <= statement.horizon, np.zeros(len(self.clusters), bool)
        is_stated[found.rows] = True
        self.clusters[found.rows] = found.clusters
        examples = self._sample(np.flatnonzero(is_there & (is_known | is_stated)))
        if len(later := np.flatnonzero(is_there & ~is_known & ~is_stated)) and len(examples):
            features = self.rows.features
            likest = examples[nearest(features[later], features[examples], 1)[0][:, 0]]
            self.clusters[later[is_stated[likest]]] = self.clusters[likest[is_stated[likest]]]
        is_whole = np.isin(statement.entries["cluster"], found.clusters).all()
        return "" if is_whole else "The tracks of one of its parts are not in this run."

    def move(self, statement: Statement, found: Found) -> str:
        """Puts each subject with its companions. To confirm a track is to move it to the cluster that it is in."""
        subjects = found.rows[found.is_subject]
        for number in np.unique(found.clusters[found.is_subject]):
            moved, company = (
                found.rows[(found.clusters == number) & some]
                for some in (found.is_subject, ~found.is_subject)
            )
            hosts = self.clusters[company[~self.outliers[company]]]
            values, counts = np.unique(hosts, return_counts=True)
            apart = moved[~np.isin(self.clusters[moved], values[counts >= COMPANY_SHARE * len(hosts)])]
            self.clusters[apart] = number if number in values or not len(hosts) else values[counts.argmax()]
        self.outliers[subjects], self.reviewed[subjects] = False, True
        return self._lacking(statement, subjects)

    def mark(self, statement: Statement, found: Found) -> str:
        self.outliers[found.rows] = self.reviewed[found.rows] = True
        return self._lacking(statement, found.rows)

    def attract(self, cluster: int, horizon: int) -> None:
        """Gives a cluster that someone made the later tracks that are nearer to two of its own than to any other's."""
        is_member, features = (self.clusters == cluster) & ~self.outliers, self.rows.features
        later = np.flatnonzero((self.first_seen > horizon) & ~self.reviewed & ~is_member)
        if len(members := self._sample(np.flatnonzero(is_member))) < 2 or not len(later):
            return
        reach = REACH * np.median(nearest(features[members], features[members], 2)[1][:, 1])
        distances = nearest(features[later], features[members], 2)[1]
        later, second = later[distances[:, 0] <= reach], distances[distances[:, 0] <= reach, 1]
        rivals = np.flatnonzero((self.first_seen <= horizon) & ~is_member & ~self.outliers)
        if len(later) and len(rivals):
            later = later[second < nearest(features[later], features[rivals], 1)[1][:, 0]]
        self.clusters[later], self.outliers[later] = cluster, False

    def _sample(self, rows: Array) -> Array:
        chosen: Array = rows[np.argsort(self.rows.extents["key"][rows])[:EXAMPLES]]
        return chosen

    def _lacking(self, statement: Statement, subjects: Array) -> str:
        present = np.count_nonzero(subjects < self.rows.own)
        lacking = int(statement.entries["is_subject"].sum() - present)
        return GONE if not present else f"This run lacks {counted(lacking, 'track')} of it." * (lacking > 0)


def can_follow(log: Log) -> bool:
    """Whether the last statement can be applied to what the others show, with the result of replaying them all."""
    *earlier, last = log.statements
    # A cluster that someone made attracts other tracks only after the last move into it.
    is_refilled = any((each.kind, each.cluster) == ("move", last.cluster) for each in earlier)
    return not (last.kind == "move" and last.cluster in log.made_by_hand and is_refilled)


def _commonest(numbers: Array) -> int:
    return int(np.bincount(numbers).argmax())
