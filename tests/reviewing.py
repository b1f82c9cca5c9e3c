"""Correcting runs of `traffic`, in which ships 0 to 11 take route 0, 12 to 23 route 1, and so on."""

from clustering.actions.clusters import describe_cluster
from clustering.actions.corrections import merge_clusters
from clustering.actions.runs import regroup_run
from tests.working import work

DAY = 86_400


def ships(run, *numbers, prefix="ship"):
    return run.memberships.filter(track__object_id__in=[f"{prefix}-{number}" for number in numbers])


def cluster_of(run, number, prefix="ship"):
    return ships(run, number, prefix=prefix).get().cluster


def called(cluster):
    """The name that a person gave it, or else its number."""
    return f"Cluster {cluster.number}" if cluster.name == cluster.auto_name else cluster.name


def sizes(run):
    return {called(each.cluster): each.size for each in run.cluster_summaries()}


def name_routes(cast, run, names=("North", "South", "West")):
    for route, name in enumerate(names):
        describe_cluster(cast.owner, cluster_of(run, 12 * route), {"name": name})


def merge(cast, run, ship, into):
    return merge_clusters(cast.owner, run, [cluster_of(run, ship).pk], cluster_of(run, into).pk, None)


def regrouped(cast, run, k):
    return work(regroup_run(cast.owner, run, k)).run


def told(run):
    return [
        (each["kind"], called(each["cluster"]), each["after"])
        for each in run.reports.last().described_changes()
    ]


def shown(run):
    """Each track's cluster and flags, by its object and start."""
    fields = (
        "track__object_id",
        "track__started_at",
        "cohort__cluster__number",
        "cohort__cluster__name",
        "outlier",
        "reviewed",
    )
    return {row[:2]: row[2:] for row in run.memberships.values_list(*fields)}
