import base64
import json

import numpy as np
import shapely
from django.db import connection
from django.test.utils import CaptureQueriesContext

from clustering.actions.corrections import judge_tracks
from clustering.views.map_traces import routes_response
from clustering.views.review import maps
from tests.routes import traffic
from tests.working import add_tracks, cluster_now


def decoded(typed):
    return np.frombuffer(base64.b64decode(typed["bdata"]), "<f4")


def test_every_route_is_in_a_trace_of_its_clusters_colour(client, clustered):
    client.force_login(clustered.viewer)
    routes = client.get(f"/runs/{clustered.run.pk}/routes").json()
    drawn = {
        trace["colour"]: np.isnan(decoded(trace["lon"])).sum()
        for trace in routes["traces"]
        if trace["role"] == "routes"
    }
    assert drawn == {found.cluster.colour: 12 for found in clustered.run.found.all()}
    assert len(drawn) == 3


def test_a_large_run_shows_a_sample_and_fills_in_a_closer_view(client, clustered, monkeypatch):
    monkeypatch.setattr(maps, "MOST_ROUTES", 10)
    client.force_login(clustered.owner)
    routes = client.get(f"/runs/{clustered.run.pk}/routes").json()
    assert (routes["shown"], routes["total"]) == (10, 36)
    lon, lat = traffic([12, 12, 12])[0][30][["lon", "lat"]][-1].tolist()
    close = [(lon + east / 300, lat + north / 300) for east, north in ((-1, -1), (1, -1), (1, 1), (-1, 1))]
    closer = client.get(
        f"/runs/{clustered.run.pk}/routes", {"viewport": ",".join(map(str, np.ravel(close)))}
    ).json()
    [trace] = [trace for trace in closer["traces"] if trace["role"] == "routes"]
    assert (closer["shown"], closer["total"]) == (10, None)
    assert {name for _, name in trace["tracks"]} < {f"ship-{n}" for n in range(24, 36)}


def test_tracks_across_180_degrees_are_drawn_the_short_way(client, cast):
    add_tracks(cast, traffic([4, 4, 4], lon=180)[0])
    client.force_login(cast.owner)
    west, _, east, _ = client.get(f"/datasets/{cast.dataset.pk}/routes").json()["bounds"]
    assert 0 < east - west < 1


def test_the_number_of_queries_does_not_grow_with_the_data(client, clustered):
    client.force_login(clustered.owner)

    def queries(run):
        for member in run.memberships.all()[::12]:
            judge_tracks(clustered.owner, run, run.memberships.filter(pk=member.pk), True, None)
        # The first time also works out the figures that those edits have outdated.
        visit(run)
        with CaptureQueriesContext(connection) as captured:
            visit(run)
        return len(captured)

    def visit(run):
        for path in (
            "/",
            f"/datasets/{clustered.dataset.pk}",
            f"/runs/{run.pk}/routes",
            f"/runs/{run.pk}/export",
            f"/runs/{run.pk}/export?format=gpkg",
            f"/runs/{run.pk}/gallery",
            f"/runs/{run.pk}/search?q=s",
            f"/runs/{run.pk}/timeline",
            f"/datasets/{clustered.dataset.pk}/report",
            f"/runs/{run.pk}/panel?cluster={run.found.first().cluster.number}",
            f"/runs/{run.pk}/panel?view=history",
            f"/runs/{run.pk}/highlight?lasso=0,0,9,0,9,80,0,80",
            f"/datasets/{clustered.dataset.pk}/results",
        ):
            assert client.get(path).status_code == 200

    few = queries(cluster_now(clustered, k=2))
    add_tracks(clustered, traffic([9] * 8, seed=1, prefix="more")[0])
    assert queries(cluster_now(clustered, k=8)) == few


def test_among_many_clusters_a_rare_far_route_does_not_set_the_first_view():
    def east_edge(count):
        traces = {i: {"role": "routes", "weight": 1 if i else 0.1} for i in range(count)}
        lines = [(i, shapely.LineString([(4, 52), (5 if i else 60, 52)]).wkb) for i in range(count)]
        return json.loads(routes_response(traces, lines, count, count).content)["bounds"][2]

    assert (east_edge(5), east_edge(40)) == (60, 5)
