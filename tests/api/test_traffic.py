import csv
import json

import geopandas
import numpy as np
import pytest
from django.core.management import call_command

from clustering.actions.runs import place_new_tracks
from clustering.actions.undo import next_to_undo, set_undone
from clustering.models import Notice
from tests.reviewing import DAY, cluster_of, merge, regrouped
from tests.routes import NOON, as_csv, route_corners, strayed, traffic, weekend_and_monday
from tests.working import add_tracks, cluster_now, work
from trajsite import Period, TrackClusterer

JSON = "application/json"


@pytest.fixture
def run(cast):
    add_tracks(cast, weekend_and_monday())
    return cluster_now(cast)


def items(api, address, **query):
    return api.get(f"/api/v1{address}", query).json()["items"]


def test_the_site_the_command_and_python_give_the_same_tables(api, run, tmp_path):
    (file := tmp_path / "tracks.csv").write_bytes(as_csv(weekend_and_monday()))
    call_command(
        "cluster",
        file,
        "-o",
        tmp_path / "o.csv",
        "--summary",
        tmp_path / "summary.csv",
        "--events",
        tmp_path / "events.csv",
    )
    model = TrackClusterer().fit(file)
    for of, frame, columns in (
        ("summary", model.summary(), ["cluster_name", "tracks", "objects", "origin"]),
        ("events", model.events(), ["object_id", "kind", "description"]),
    ):
        texts = api.get(f"/api/v1/runs/{run.pk}/export?of={of}").text, (tmp_path / f"{of}.csv").read_text()
        tables = [
            *(list(csv.DictReader(text.splitlines())) for text in texts),
            items(api, f"/runs/{run.pk}/{of}"),
            frame.to_dict("records"),
        ]
        assert len({str([[str(row[name]) for name in columns] for row in rows]) for rows in tables}) == 1
    busy, _ = items(api, f"/runs/{run.pk}/summary")
    length = np.abs(np.diff(route_corners(1))).sum()
    assert (busy["tracks"], busy["length_m"], busy["duration_s"]) == pytest.approx(
        (72, length, length / 8), rel=0.03
    )
    assert busy["width_m"] == pytest.approx(3.29 * np.hypot(40, 20), rel=0.25)
    assert items(api, f"/runs/{run.pk}/origin-destination")[0] == {
        name: busy[name] for name in ("origin", "destination", "tracks")
    }

    found = api.get(f"/api/v1/runs/{run.pk}/periods?first_days=weekend&second_days=weekdays").json()[
        "differences"
    ]
    assert [each["chance"] for each in found] == pytest.approx(
        model.compare(Period(days="weekend"), Period(days="weekdays"), "Amsterdam")["chance"].tolist()
    )
    crossed = api.get(f"/api/v1/runs/{run.pk}/crossings?line=4.03,51,4.03,53").json()
    assert crossed == {"directions": ["westbound", "eastbound"], "counts": {"2": [0, 13]}}
    assert model.crossings((4.03, 51, 4.03, 53)).loc[2].tolist() == [0, 13]

    for extension in ("geojson", "gpkg", "kml"):
        for of, types in (
            ("summary", ["MultiLineString", "MultiPolygon"] * 2),
            ("events", ["MultiLineString"]),
        ):
            (path := tmp_path / f"{of}.{extension}").write_bytes(
                api.get(f"/api/v1/runs/{run.pk}/export?of={of}&format={extension}").content
            )
            assert geopandas.read_file(path).geom_type.tolist() == types


def test_the_command_clusters_only_the_part_that_it_is_given(tmp_path):
    (file := tmp_path / "tracks.csv").write_bytes(as_csv(traffic([12, 12], lat=-33)[0]))
    call_command(
        "cluster", file, "--within", "-33,4,3km", "--since", "2024-06-01", "-o", out := tmp_path / "o.geojson"
    )
    rows = [each["properties"] for each in json.loads(out.read_text())["features"]]
    assert len(rows) == 24
    assert all(2000 < row["length_m"] < 4500 and 7.5 < row["speed_mps"] < 9 for row in rows)


def test_figures_follow_a_correction(api, cast, run):
    merge(cast, run, 0, 12)
    assert [(each["tracks"], each["objects"]) for each in items(api, f"/runs/{run.pk}/summary")] == [(85, 85)]
    assert [each["tracks"] for each in items(api, f"/runs/{run.pk}/origin-destination")] == [72, 13]


def test_an_event_leads_the_queue_until_it_is_judged_and_its_verdict_lasts(api, cast, run):
    [event] = items(api, f"/runs/{run.pk}/events")
    assert (event["object_id"], event["kind"], run.doubts().first().track_id) == (
        "stray",
        "detour",
        event["track_id"],
    )
    assert (
        api.patch(f"/api/v1/events/{event['id']}", {"verdict": "dismissed"}, JSON).json()["verdict"]
        == "dismissed"
    )
    for each in (run, regrouped(cast, run, 1), latest := cluster_now(cast)):
        assert [found["verdict"] for found in items(api, f"/runs/{each.pk}/events")] == ["dismissed"]
        assert not each.doubts().filter(track=event["track_id"]).exists()

    add_tracks(cast, strayed("another", NOON + 3 * DAY))
    work(place_new_tracks(cast.owner, latest))
    assert [each["object_id"] for each in items(api, f"/runs/{latest.pk}/events", verdict="open")] == [
        "another"
    ]
    assert "1 new event" in Notice.objects.get(user=cast.viewer).text


def test_renaming_a_place_renames_its_routes_but_a_persons_name_wins(api, cast, run):
    route = cluster_of(run, 12)
    place = f"/api/v1/places/{route.origin_place_id}"
    api.patch(place, {"name": "Pier 1"}, JSON)
    assert cluster_of(run, 12).name == f"Pier 1 → {route.destination}"
    api.patch(f"/api/v1/clusters/{route.pk}", {"name": "Commuter"}, JSON)
    api.patch(place, {"name": "Pier 2"}, JSON)
    later = cluster_now(cast)
    assert cluster_of(later, 12).name == "Commuter"
    set_undone(cast.owner, next_to_undo(cast.owner, later), True)
    assert cluster_of(later, 12).name == f"Pier 2 → {route.destination}"


def test_pages_have_the_datasets_units_and_zone_and_exports_do_not(api, cast, run, client):
    client.force_login(cast.viewer)
    display, page = f"/api/v1/datasets/{cast.dataset.pk}/display", f"/runs/{run.pk}/panel?view=events"
    assert api.get(display).json() == {"units": "metric", "time_zone": "Europe/Amsterdam"}
    before = api.get(f"/api/v1/runs/{run.pk}/export?of=events").text
    assert "CEST" in client.get(page).text
    assert api.patch(display, {"time_zone": "Atlantis"}, JSON).status_code == 422
    api.patch(display, {"units": "aviation", "time_zone": "denver"}, JSON)
    assert "MDT" in client.get(page).text
    cluster = client.get(f"/runs/{run.pk}/panel?cluster=1&until=2024-06-01T06:30").text
    assert all(text in cluster for text in ("Speed, kt", " NM<", "12 of 72", "06:00: 12"))
    assert api.get(f"/api/v1/runs/{run.pk}/export?of=events").text == before
