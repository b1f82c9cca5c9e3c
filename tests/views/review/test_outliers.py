"""Pages count an outlier in no cluster. The API and the exports still give its nearest."""

import csv
import re

from clustering.actions.clusters import describe_cluster
from clustering.tracks.arrays import Tracks
from tests.routes import scribbles
from tests.views.visitors import signed_in, with_token
from tests.working import add_tracks, cluster_now


def add_one_offs(cast, count):
    add_tracks(cast, Tracks.from_parts(scribbles(count), [f"odd-{n}" for n in range(count)]))


def test_pages_count_outliers_apart(clustered):
    describe_cluster(
        clustered.owner, clustered.run.memberships.get(track__object_id="ship-0").cluster, {"name": "North"}
    )
    add_one_offs(clustered, 50)
    run, client = cluster_now(clustered), signed_in(clustered.owner)
    page = client.get(f"/datasets/{clustered.dataset.pk}").text
    assert "3 clusters by route" in page
    odd = clustered.dataset.tracks.filter(object_id__startswith="odd").count()
    assert re.search(f"Of {odd + 36} tracks, with <a .*>{odd} outliers</a>", page)
    assert page.count('<span class="figure">12</span>') == 3
    assert "Tolerance: 14% of a route&#x27;s length" in page
    assert len(client.get(f"/runs/{run.pk}/highlight?cluster=1").json()["selected"]) == 12
    assert run.memberships.get(track__object_id="ship-0").cluster.name == "North"
    assert run.reports.get().summary == f"{odd} new outliers"

    listed = with_token(clustered.owner).get(f"/api/v1/runs/{run.pk}/clusters").json()["items"]
    assert [sum(each[name] for each in listed) for name in ("size", "outliers")] == [odd + 36, odd]


def test_data_with_no_routes_says_so_everywhere(cast):
    add_one_offs(cast, 20)
    run, client = cluster_now(cast), signed_in(cast.owner)
    assert run.jobs.get().message == "No routes among 20 tracks."
    page = client.get(f"/datasets/{cast.dataset.pk}").text
    assert "Cluster by shape or behaviour instead" in page
    for text in (page, client.get("/").text, client.get(f"/runs/{run.pk}/panel?view=queue").text):
        assert "1 cluster" not in text
        assert "Cluster 1" not in text
    for part in ("routes", "gallery", "panel?cluster=0", "panel?view=changes", "highlight?view=queue"):
        assert client.get(f"/runs/{run.pk}/{part}").status_code == 200
    rows = csv.DictReader(client.get(f"/runs/{run.pk}/export").text.splitlines())
    assert {(row["cluster"], row["outlier"], row["representative"]) for row in rows} == {
        ("1", "true", "false")
    }

    add_tracks(cast)
    assert cluster_now(cast).reports.get().summary == "3 new clusters"
