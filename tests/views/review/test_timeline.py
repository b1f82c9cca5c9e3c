import numpy as np

from clustering.tracks.arrays import DAY_S, Tracks
from tests.routes import NOON, traffic
from tests.views.review.test_maps import decoded
from tests.views.visitors import signed_in
from tests.working import add_tracks, cluster_now

# Amsterdam's clock is two hours ahead in June.
LOCAL_NOON = NOON + 7200


def test_the_timeline_counts_local_starts_leaves_off_a_stray_and_plays_a_window(cast):
    parts = [
        traffic([20, 12])[0],
        traffic([0, 15], seed=1, prefix="later", start=NOON + 3 * DAY_S)[0],
        traffic([1], seed=2, prefix="stray", start=NOON - 900 * DAY_S)[0],
    ]
    add_tracks(
        cast,
        Tracks.from_parts(
            [each[i] for each in parts for i in range(len(each))],
            [name for each in parts for name in each.object_ids],
        ),
    )
    run, client = cluster_now(cast), signed_in(cast.viewer)

    def bars(**query):
        found = client.get(f"/runs/{run.pk}/timeline", query).json()
        return {found["start"] + i * found["step"]: n for i, n in enumerate(found["counts"]) if n}, found[
            "elsewhen"
        ]

    assert bars() == bars(since="2024-06-03T00:00") == ({LOCAL_NOON: 32, LOCAL_NOON + 3 * DAY_S: 15}, 1)
    assert bars(cluster=2) == bars(hide=1) == bars(only=2) == ({LOCAL_NOON: 20}, 1)
    assert bars(since="2024-06-04T14:00", until="2024-06-04T14:30") == ({LOCAL_NOON + 3 * DAY_S: 15}, 33)

    query = {"start": LOCAL_NOON + 60, "seconds": 60}
    played = client.get(f"/runs/{run.pk}/movements", query).json()
    assert (len(played["tracks"]), played["next"]) == (32, LOCAL_NOON + 3 * DAY_S)
    [one] = client.get(f"/runs/{run.pk}/movements", query | {"object": "ship-3"}).json()["tracks"]
    assert one["start"] == LOCAL_NOON
    np.testing.assert_allclose(decoded(one["lat"])[[0, -1]], parts[0][3]["lat"][[0, -1]], atol=1e-5)

    # A cluster is still drawn when its representative does not pass the filter.
    for edge in ("since", "until"):
        traces = client.get(f"/runs/{run.pk}/routes", {edge: "2024-06-03T00:00"}).json()["traces"]
        assert "1" in [each["key"] for each in traces if each["role"] == "representative"]
