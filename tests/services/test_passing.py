from clustering.models.filters import TrackFilter
from clustering.services.passing import passing
from clustering.services.snapshots import snapshot_of
from tests.routes import traffic
from tests.working import add_tracks, cluster_now


def test_a_filter_that_was_answered_before_finds_the_tracks_of_a_later_file(clustered):
    def count(run):
        shown = TrackFilter(attributes={"route": ["r0"]})
        return passing(clustered.dataset, snapshot_of(run), shown).sum()

    assert count(clustered.run) == 12
    add_tracks(clustered, traffic([5], seed=1, prefix="late")[0])
    assert count(cluster_now(clustered)) == 17
