"""A model that has lost tracks holds nothing of them, and places new ones as it did."""

import numpy as np
import pytest

from clustering.engine import pipeline
from clustering.engine.forgetting import UntrainedModel, with_landmarks_among
from clustering.engine.model import Model
from clustering.engine.settings import Settings
from tests.routes import traffic

pytestmark = pytest.mark.usefixtures("brief_training")


def without(result, tracks, left):
    """The model with only the tracks in the mask `left`, as it is stored and once it is trained again."""
    rows = result.order[left[result.order]]
    partition = with_landmarks_among(result.model.partition, result.features[rows], result.matches[rows])
    stored = UntrainedModel.of(result.model).model_copy(update={"partition": partition})
    sample = tracks.take(rows) if len(rows) else traffic([1], seed=5)[0]
    return stored, Model.from_arrays(stored.trained(sample, result.features[rows]).to_arrays())


@pytest.mark.parametrize("settings", [{"by": "shape"}, {"by": "route"}, {"method": "paper"}], ids=str)
def test_new_tracks_get_features_that_compare_with_the_stored_ones(settings):
    (tracks, routes), new = traffic([16, 16, 16]), traffic([4, 4], seed=1)[0]
    result = pipeline.cluster(tracks, Settings(k=3, **settings))
    left = (routes < 2) & (np.arange(48) % 4 > 0)
    stored, model = without(result, tracks, left)

    before, after = (pipeline.place(new, each) for each in (result.model, model))
    assert after.labels.tolist() == before.labels.tolist()
    apart = np.linalg.norm(before.features[0] - before.features[-1])
    assert np.linalg.norm(after.features - before.features, axis=1).max() < apart / 4
    for k_means in stored.partition.k_means.values():
        own = (result.features[left] - k_means.centre) / k_means.scale
        assert sorted(k_means.neighbours.tolist()) == sorted(own.tolist())
        assert len(k_means.landmarks) <= len(own)


def test_with_no_tracks_left_every_new_one_is_an_outlier():
    tracks, _ = traffic([8, 8])
    result = pipeline.cluster(tracks, Settings(by="behaviour", k=2))
    stored, model = without(result, tracks, np.zeros(16, bool))
    [k_means] = stored.partition.k_means.values()
    assert (len(k_means.neighbours), len(k_means.landmarks), len(k_means.smoothed)) == (0, 0, 0)
    assert pipeline.place(tracks, model).outliers.all()
