import numpy as np
import pytest

from clustering.actions.corrections import move_tracks
from clustering.engine.analysis.figures import figure_of, laid_onto
from clustering.engine.settings import Settings
from clustering.models import Insight, Track
from clustering.services.imports.track_store import delete_tracks
from clustering.services.insights.answering import answer_insight
from clustering.tracks.arrays import Tracks
from tests.routes import traffic
from tests.working import add_tracks, cluster_now


def answered(client, address):
    """The response once a worker, played by this process, has answered what the address asks for."""
    client.get(address)
    for insight in Insight.objects.filter(answer=None):
        answer_insight(insight.pk)
    return client.get(address)


def every_page(client, run):
    dataset, member = run.series.dataset_id, run.memberships.first()
    queries = ["cluster=0", "cluster=1", "view=queue", "view=history", "region=-99,-99,99,-99,0,99"]
    queries += ["region=900,900,901,901,902,900", f"track={member.track_id if member else 1}"]
    return [
        answered(client, address)
        for address in (
            f"/datasets/{dataset}",
            f"/datasets/{dataset}/results",
            f"/runs/{run.pk}/plot",
            f"/runs/{run.pk}/routes",
            *(
                f"/runs/{run.pk}/export?format={name}"
                for name in ("csv", "gpkg", "kml", "parquet", "geojson")
            ),
            *(
                f"/runs/{run.pk}/{part}?{query}"
                for part in ("panel", "highlight", "gallery")
                for query in queries
            ),
        )
    ]


@pytest.mark.parametrize(
    "settings",
    [{"by": "behaviour"}, {"by": "shape", "detector": "sift", "mirror": True}, {"method": "paper"}],
    ids=str,
)
def test_every_kind_of_run_explains_its_tracks(client, cast, settings):
    add_tracks(cast)
    run = cluster_now(cast, k=2, **settings)
    client.force_login(cast.viewer)
    member = run.memberships.order_by("firmness").last()
    why = answered(client, f"/runs/{run.pk}/panel?track={member.track_id}").context["why"]
    assert why["runner_up"] not in (None, member.cluster)
    assert sum(abs(pull["percent"]) for pull in why["pulls"]) == pytest.approx(100, abs=4)
    assert 0 <= np.min(why["matches"]) < np.max(why["matches"]) <= 200
    assert {response.status_code for response in every_page(client, run)} == {200}


def test_a_track_moved_to_the_wrong_cluster_is_explained_as_belonging_to_its_old_one(client, clustered):
    run = clustered.run
    member, other = (run.memberships.get(track__object_id=f"ship-{n}") for n in (0, 12))
    client.force_login(clustered.owner)
    address = f"/runs/{run.pk}/panel?track={member.track_id}"
    assert sum(pull["percent"] for pull in answered(client, address).context["why"]["pulls"]) > 80
    move_tracks(clustered.owner, run, run.memberships.filter(pk=member.pk), other.cluster_id, None)
    why = answered(client, address).context["why"]
    assert why["runner_up"] == member.cluster
    assert sum(pull["percent"] for pull in why["pulls"]) < -80


def test_a_run_that_lost_its_representatives_or_all_its_tracks_can_still_be_reviewed(client, clustered):
    run = clustered.run
    client.force_login(clustered.owner)
    every_page(client, run)
    lost = [*run.found.values_list("representative", flat=True)]
    lost += run.memberships.filter(cohort__cluster__number=3).values_list("track", flat=True)
    delete_tracks(clustered.dataset.pk, Track.objects.filter(pk__in=lost))
    assert [summary.size for summary in run.cluster_summaries()] == [11, 11]
    assert client.get(f"/runs/{run.pk}/export?of=representatives").text.count("\n") == 3
    assert {response.status_code for response in every_page(client, run)} == {200}
    assert not Insight.objects.filter(run__series__dataset=clustered.dataset, failed=True).exists()
    delete_tracks(clustered.dataset.pk, clustered.dataset.tracks.all())
    assert {response.status_code for response in every_page(client, run)} == {200}


def test_a_run_of_one_track_can_be_reviewed(client, cast):
    add_tracks(cast, traffic([1])[0])
    client.force_login(cast.owner)
    assert {response.status_code for response in every_page(client, cluster_now(cast))} == {200}
    assert not Insight.objects.filter(run__series__dataset=cast.dataset, failed=True).exists()


def test_a_lasso_works_across_180_degrees_and_when_it_crosses_itself_but_catches_nothing_hidden(client, cast):
    add_tracks(cast, traffic([12, 10, 8], lon=180)[0])
    run = cluster_now(cast, k=3)
    client.force_login(cast.owner)
    for lon in (180, -180, 540):
        lasso = f"lasso={lon - 1},51,{lon + 1},51,{lon + 1},53,{lon - 1},53,{lon - 2},51,{lon - 2},53"
        assert client.get(f"/runs/{run.pk}/panel?{lasso}").context["size"] == 30
    client.post(f"/runs/{run.pk}/assign?{lasso}&hide=1", {"all": "on", "into": "new", "seen": 0})
    assert [summary.size for summary in run.cluster_summaries()] == [12, 18]


def test_attributes_may_have_any_name(client, cast):
    tracks = traffic([12, 12])[0]
    odd = [dict.fromkeys(("items", "2024", "a__b'%s"), each["route"]) for each in tracks.attributes]
    add_tracks(cast, Tracks(tracks.samples, tracks.offsets, tracks.object_ids, odd))
    run = cluster_now(cast, k=2)
    client.force_login(cast.owner)
    for name in odd[0]:
        page = client.get(f"/datasets/{cast.dataset.pk}", {"attribute": name, "value": "r1"})
        assert (page.context["passing"], f"{name}: r1".replace("'", "&#x27;") in page.text) == (12, True)
        matrix = client.get(f"/datasets/{cast.dataset.pk}/results", {"column": name}).context["matrix"]
        assert (matrix["column"], matrix["purity"]) == (name, 1)
    assert client.get(f"/runs/{run.pk}/panel?cluster=1&q=items").context["members"] == []


def test_a_damaged_address_is_a_bad_request(client, clustered):
    client.force_login(clustered.owner)
    for query in (
        "lasso=1,2,3",
        "lasso=nan,0,1,1,2,0",
        "area=1,2",
        "sort=password",
        "since=soon",
        "q=%00",
        "track=x",
    ):
        assert client.get(f"/runs/{clustered.run.pk}/panel?{query}").status_code == 400, query


def test_the_gallery_mirrors_a_figure_only_where_the_run_does():
    corners = np.array([[0, 0], [0.02, 0], [0.02, 0.01], [0.015, 0.01]])
    model, turned, mirrored = map(figure_of, (corners, 3 * corners[:, ::-1] * [-1, 1], corners * [1, -1]))
    assert laid_onto(turned, model, Settings(by="shape")) == pytest.approx(model, abs=1e-4)
    assert laid_onto(mirrored, model, Settings(by="shape", mirror=True)) == pytest.approx(model, abs=1e-4)
    assert laid_onto(mirrored, model, Settings(by="shape")) != pytest.approx(model, abs=1e-2)
