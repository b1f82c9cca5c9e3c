import csv
import gzip
import io

import pytest
from django.core.files.base import ContentFile
from django.core.management import call_command
from django.test import Client

from clustering.models import ApiToken, Job
from tests.routes import as_csv, same_groups, traffic
from tests.waiting import wait_for
from tests.working import add_tracks, work

JSON = "application/json"


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_the_api_gives_what_the_command_gives(live_site, api, tmp_path):
    tracks, routes = traffic([14, 12, 10])
    file = tmp_path / "tracks.csv.gz"
    file.write_bytes(gzip.compress(as_csv(tracks)))

    project = api.post("/api/v1/projects", {"name": "Port"}, JSON).json()["id"]
    dataset = api.post(f"/api/v1/projects/{project}/datasets", {"name": "June"}, JSON).json()["id"]
    upload = api.post(
        f"/api/v1/datasets/{dataset}/uploads", {"file": ContentFile(file.read_bytes(), file.name)}
    ).json()
    run = api.post(f"/api/v1/datasets/{dataset}/runs", {"by": "route", "k": 3}, JSON).json()
    for job in (upload["job_id"], run["job_id"]):
        wait_for(lambda job=job: api.get(f"/api/v1/jobs/{job}").json()["state"] not in ("queued", "running"))
        assert api.get(f"/api/v1/jobs/{job}").json()["state"] == "done"

    clusters = api.get(f"/api/v1/runs/{run['id']}/clusters").json()["items"]
    assert [(each["number"], each["size"]) for each in clusters] == [(1, 14), (2, 12), (3, 10)]
    exported = rows_of(api.get(f"/api/v1/runs/{run['id']}/export?format=csv").text)
    call_command("cluster", file, k=3, output=tmp_path / "out.csv")
    assert exported == rows_of((tmp_path / "out.csv").read_text())
    cluster_of = {row["object_id"]: row["cluster"] for row in exported}
    assert same_groups([cluster_of[name] for name in tracks.object_ids], routes)


def test_a_name_that_looks_like_a_formula_is_exported_as_text(api, clustered):
    cluster = clustered.run.found.first().cluster
    assert api.patch(f"/api/v1/clusters/{cluster.pk}", {"name": "=1+1"}, JSON).json()["name"] == "=1+1"
    exported = rows_of(api.get(f"/api/v1/runs/{clustered.run.pk}/export").text)
    assert [row["cluster_name"] for row in exported].count("'=1+1") == 12


def test_regrouping_trains_nothing_and_keeps_the_clusters_that_did_not_change(api, clustered):
    started = api.post(f"/api/v1/runs/{clustered.run.pk}/regroup", {"k": 4}, JSON).json()
    job = work(Job.objects.get(pk=started["job_id"]))
    assert [stage.name for stage in job.stages.all()] == ["kmeans", "store"]
    before = dict(clustered.run.memberships.values_list("track", "cohort__cluster__number"))
    after = dict(job.run.memberships.values_list("track", "cohort__cluster__number"))
    assert set(after.values()) == {1, 2, 3, 4}
    assert all(after[track] in (number, 4) for track, number in before.items())


def test_new_tracks_are_placed_and_those_that_fit_nowhere_are_flagged(api, clustered):
    add_tracks(clustered, traffic([2, 0, 0, 0, 0, 0, 0, 1], seed=5, prefix="late")[0])
    work(Job.objects.get(pk=api.post(f"/api/v1/runs/{clustered.run.pk}/place").json()["job_id"]))
    exported = {
        row["object_id"]: row for row in rows_of(api.get(f"/api/v1/runs/{clustered.run.pk}/export").text)
    }
    assert [exported[f"late-{n}"]["outlier"] for n in range(3)] == ["false", "false", "true"]
    assert exported["late-0"]["cluster"] == exported["late-1"]["cluster"] == exported["ship-0"]["cluster"]
    again = api.post(f"/api/v1/runs/{clustered.run.pk}/regroup", {"k": 3}, JSON).json()
    assert work(Job.objects.get(pk=again["job_id"])).run.memberships.count() == 39


def test_a_run_is_scored_against_the_users_own_columns(api, clustered):
    [scores] = api.get(f"/api/v1/runs/{clustered.run.pk}").json()["scores"]["columns"]
    assert scores == pytest.approx(
        {"column": "route", "classes": 3, "tracks": 36, "purity": 1, "kl": 0, "ari": 1, "nmi": 1}
    )


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ({"k": 0}, "greater than or equal to 1"),
        ({"by": "colour"}, "'route', 'shape' or 'behaviour'"),
        ({"clusters": 3}, "clusters: Extra inputs"),
        ({"mirror": True}, "mirror images"),
        ({}, "no tracks yet"),
    ],
)
def test_a_bad_run_is_refused_with_the_reason(api, cast, body, reason):
    response = api.post(f"/api/v1/datasets/{cast.dataset.pk}/runs", body, JSON)
    assert response.status_code == 422
    assert reason in response.json()["detail"]


def test_the_token_command_makes_an_account_whose_token_is_stored_only_as_a_digest(db):
    output = io.StringIO()
    call_command("token", "nightly", create=True, stdout=output)
    token = output.getvalue().splitlines()[-1]
    assert Client().get("/api/v1/projects", headers={"Authorization": f"Bearer {token}"}).json() == {
        "items": [],
        "count": 0,
        "next": None,
    }
    assert Client().get("/api/v1/projects", headers={"Authorization": f"Bearer {token}x"}).status_code == 401
    assert token not in str(list(ApiToken.objects.values()))


def test_slips_in_a_body_are_refused_and_change_nothing(api, clustered):
    run, known = f"/api/v1/runs/{clustered.run.pk}", clustered.run.memberships.first().track_id
    for path, body, reason in (
        (f"{run}/regroup", {"K": 2}, "Extra inputs"),
        (f"{run}/mark", {"tracks": [known, 0], "outlier": True}, "no track 0"),
        (
            f"/api/v1/datasets/{clustered.dataset.pk}/runs",
            {"filter": {"since": "0001-01-01T00:00+05:00"}},
            "year",
        ),
    ):
        response = api.post(path, body, JSON)
        assert response.status_code == 422
        assert reason in response.json()["detail"]
    assert not clustered.run.corrections.exists()
