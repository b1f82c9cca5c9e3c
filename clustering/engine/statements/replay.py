"""What each kind of statement does to a partition."""

import numpy as np

from clustering.engine.cluster.landmarks import nearest
from clustering.engine.statements.log import NO_CLUSTER, Found, Rows, Statement
from clustering.tracks.arrays import Array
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

    def __init__(self, rows: Rows, clusters: Array, first_seen: Array, first_clusters: Array) -> None:
        """The last two are the rank and the cluster of each row's first sighting."""
        self.rows, self.first_seen, self.first_clusters = rows, first_seen, first_clusters
        # An anchor may be placed with a label that has none of the run's own tracks, and so no cluster.
        self.clusters, self.outliers = clusters.copy(), rows.outliers | (clusters == NO_CLUSTER)
        self.reviewed = np.zeros(len(clusters), bool)

    def merge(self, statement: Statement, found: Found) -> str:
        """Joins the clusters that are made of the stated groups, with whatever tracks they have gained."""
        if not len(statement.entries):
            return GONE
        stated = found.rows[~self.outliers[found.rows]]
        numbers = np.union1d(statement.entries["cluster"], statement.cluster)
        is_foreign = (
            (self.first_seen <= statement.horizon) & (self.first_clusters != NO_CLUSTER) & ~self.outliers
        )
        # Anchors were not in view, so they speak only for a cluster that has nothing else from that time.
        own, anchors = slice(self.rows.own), slice(self.rows.own, None)
        is_foreign[anchors] &= ~np.isin(self.first_clusters[anchors], numbers)
        is_foreign[anchors] &= ~np.isin(
            self.clusters[anchors], self.clusters[own][self.first_seen[own] <= statement.horizon]
        )
        is_foreign[found.rows] = False
        count = max(self.clusters.max(initial=0), numbers.max()) + 1
        shared, foreign, sizes = (
            np.bincount(self.clusters[some], minlength=count) for some in (stated, is_foreign, ~self.outliers)
        )
        is_whole = (shared > 0) & (shared >= np.minimum(FEWEST_MERGED, sizes / 2))
        is_whole[numbers] = True
        is_whole &= foreign <= MOST_FOREIGN * (shared + foreign)

        into, targets = statement.cluster, found.clusters == statement.cluster
        if not sizes[into] and len(theirs := np.intersect1d(stated, found.rows[targets])):
            # The target may itself be part of a wider cluster here.
            host = _commonest(self.clusters[theirs])
            into = into if is_whole[host] else host
        self.clusters[is_whole[self.clusters]] = into
        sources = np.intersect1d(stated, found.rows[~targets])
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


def _commonest(numbers: Array) -> int:
    return int(np.bincount(numbers).argmax())
