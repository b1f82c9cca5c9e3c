import numpy as np

from clustering.engine.cluster.kmeans import KMeansPartition
from clustering.engine.recipes import recipe_for
from clustering.engine.settings import Settings
from clustering.engine.stages import ignore_progress
from tests.routes import same_groups


def blobs(centres, sizes):
    random = np.random.default_rng(0)
    groups = random.permutation(np.repeat(np.arange(len(sizes)), sizes))
    places = np.pad(np.array(centres), ((0, 0), (0, 6)))
    return (places[groups] + random.normal(0, 0.02, (len(groups), 8))).astype(np.float32), groups


def labels(features, earlier=None, k=None):
    model = KMeansPartition.fit(features, k, recipe_for(Settings()), ignore_progress, earlier)
    return model.assign(features)["label"]


def test_earlier_clusters_stay_when_they_fit_nearly_as_well_as_fresh_ones():
    features, groups = blobs([(0, 0), (0, 0.3), (2, 0), (1, 2)], [40] * 4)
    for earlier in (groups, np.maximum(groups, 1)):
        assert same_groups(labels(features, earlier), earlier)


def test_earlier_clusters_give_way_when_they_fit_badly_or_another_number_is_asked_for():
    features, groups = blobs([(0, 0), (2, 0), (1, 2)], [40] * 3)
    assert same_groups(labels(features, np.maximum(groups, 1)), groups)
    assert len(set(labels(features, groups, k=2))) == 2


def test_a_rare_route_becomes_a_cluster_even_if_it_gathered_inside_another():
    features, groups = blobs([(0, 0), (0, 0.8), (2, 0), (1, 2)], [14, 300, 300, 300])
    assert same_groups(labels(features, np.maximum(groups, 1)), groups)
