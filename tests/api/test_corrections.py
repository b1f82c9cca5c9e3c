import numpy as np
import pytest

from clustering.models import Job
from tests.api.test_runs import JSON, rows_of
from tests.routes import traffic
from tests.working import add_tracks, work


class Review:
    """A run through the API. Ships 0 to 11 take route 0, 12 to 23 route 1, and 24 to 35 route 2."""

    def __init__(self, api, run):
        self.api, self.run, self.address = api, run, f"/api/v1/runs/{run.pk}"

    def get(self, path):
        return self.api.get(f"{self.address}/{path}").json()["items"]

    def post(self, path, status=200, **body):
        response = self.api.post(path if path.startswith("/") else f"{self.address}/{path}", body, JSON)
        assert response.status_code == status, response.text
        return response.json()

    def ship(self, number, prefix="ship"):
        return next(each for each in self.get("tracks") if each["object_id"] == f"{prefix}-{number}")

    def sizes(self):
        return sorted(each["size"] for each in self.get("clusters"))

    def step(self, way, correction, status=200):
        return self.post(f"/api/v1/corrections/{correction['id']}/{way}", status)

    def revision(self):
        return self.api.get(self.address).json()["revision"]


@pytest.fixture
def review(api, clustered):
    return Review(api, clustered.run)


def test_corrections_undo_to_the_machines_result_and_redo_to_the_same_state(review):
    start, run_clusters = review.get("tracks"), review.get("clusters")
    first, second, third = (review.ship(number) for number in (0, 12, 24))
    made = [
        review.post("move", tracks=[first["id"]], into=second["cluster_id"]),
        review.post("merge", clusters=[second["cluster_id"]], into=third["cluster_id"]),
        review.post("move", tracks=[first["id"], second["id"]], into=None),
        review.post("mark", tracks=[third["id"]], outlier=True),
    ]
    assert review.sizes() == [2, 11, 23]
    assert made[2]["summary"] == "Moved 2 tracks to the new Cluster 4"
    corrected = review.get("tracks")
    assert [each["machine_cluster_id"] for each in corrected] == [each["cluster_id"] for each in start]
    for correction in reversed(made):
        review.step("undo", correction)
    assert (review.get("tracks"), review.get("clusters")) == (start, run_clusters)
    for correction in made:
        review.step("redo", correction)
    assert review.get("tracks") == corrected
    assert review.run.series.dataset.project.history.filter(summary__startswith="Undid: ").count() == 4


def test_a_stale_edit_is_refused_but_an_unrelated_one_is_not(api, review):
    seen, first, second = review.revision(), review.ship(0), review.ship(12)
    review.post("move", tracks=[first["id"]], into=second["cluster_id"], revision=seen)
    review.post("mark", 409, tracks=[first["id"]], outlier=True, revision=seen)
    review.post("merge", 409, clusters=[second["cluster_id"]], into=first["cluster_id"], revision=seen)
    review.post("mark", tracks=[review.ship(1)["id"]], outlier=True, revision=seen)
    address = f"/api/v1/clusters/{first['cluster_id']}"
    assert api.patch(address, {"notes": "Mine", "revision": seen}, JSON).json()["notes"] == "Mine"
    refused = api.patch(address, {"notes": "Yours", "revision": seen}, JSON)
    assert (refused.status_code, "“Mine”" in refused.json()["detail"]) == (409, True)
    assert api.patch(address, {"colour": "red;x:y"}, JSON).status_code == 422


def test_undo_leaves_a_later_correction_standing(api, review):
    ship = review.ship(0)
    moved = review.post("move", tracks=[ship["id"]], into=None)
    review.post("mark", tracks=[ship["id"]], outlier=True)
    review.step("undo", moved)
    assert review.ship(0) == ship | {"outlier": True, "reviewed": True}
    for name in ("North", "South"):
        api.patch(f"/api/v1/clusters/{ship['cluster_id']}", {"name": name}, JSON)
    south, north, *_ = review.get("corrections")
    review.step("undo", north, 409)
    review.step("undo", south)
    review.step("undo", south, 409)
    assert "North" in [each["name"] for each in review.get("clusters")]


def test_a_cluster_that_loses_its_representative_gets_another(review):
    found = review.run.found.first()
    old = found.representative_id
    moved = review.post("move", tracks=[old], into=None)
    assert review.run.found.get(cluster=moved["cluster_id"]).representative_id == old
    found.refresh_from_db()
    assert review.run.memberships.get(track=found.representative).cluster == found.cluster


def test_a_split_finds_the_routes_in_a_merged_cluster_and_placed_tracks_follow_both(review, clustered):
    one, other = review.ship(0)["cluster_id"], review.ship(12)["cluster_id"]
    tight = min(each["tightness"] for each in review.get("clusters"))
    merged = review.post("merge", clusters=[one], into=other)
    assert min(each["tightness"] for each in review.get("clusters")) < tight - 0.2
    work(Job.objects.get(pk=review.post("split", cluster=other)["job_id"]))
    clusters = np.array([review.ship(number)["cluster_id"] for number in range(24)]).reshape(2, 12)
    assert ([len(set(row)) for row in clusters], review.sizes()) == ([1, 1], [12, 12, 12])

    add_tracks(clustered, traffic([1, 1], seed=5, prefix="late")[0])
    work(Job.objects.get(pk=review.post("place")["job_id"]))
    assert [review.ship(number, "late")["cluster_id"] for number in (0, 1)] == clusters[:, 0].tolist()
    review.step("undo", review.get("corrections")[0])
    review.step("undo", merged)
    assert [review.ship(number, "late")["cluster_id"] for number in (0, 1)] == [one, other]


def test_a_split_fails_if_the_cluster_changed_while_it_waited(review):
    cluster = review.ship(0)["cluster_id"]
    job = Job.objects.get(pk=review.post("split", cluster=cluster)["job_id"])
    review.post("move", tracks=[review.ship(12)["id"]], into=cluster)
    assert "just changed" in work(job, "failed").message
    assert review.sizes() == [11, 12, 13]
    first, doubled = (review.post("split", cluster=cluster)["job_id"] for _ in range(2))
    assert first == doubled


def test_a_filter_limits_a_run_its_regrouping_and_what_is_placed_into_it(api, clustered):
    body = {"k": 2, "filter": {"attributes": {"route": ["r2", "r0"]}, "since": "2024-06-01T00:00"}}
    started = api.post(f"/api/v1/datasets/{clustered.dataset.pk}/runs", body, JSON).json()
    review = Review(api, work(Job.objects.get(pk=started["job_id"])).run)
    add_tracks(clustered, traffic([1, 1, 1], seed=5, prefix="late")[0])
    work(Job.objects.get(pk=review.post("place")["job_id"]))
    assert review.sizes() == [13, 13]
    assert work(Job.objects.get(pk=review.post("regroup", k=1)["job_id"])).run.series == review.run.series
    assert len(rows_of(api.get(f"{review.address}/export").text)) == 26
