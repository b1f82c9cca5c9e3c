import cv2
import numpy as np
import pytest

from clustering.engine.learned import keypoint_matching, rendering
from clustering.engine.preprocessing.batch import Batch, Frame
from clustering.engine.recipes import recipe_for
from clustering.engine.settings import Settings
from clustering.engine.stages import ignore_progress
from clustering.tracks.arrays import Tracks
from clustering.tracks.simulation import simulated_patterns, turned_at_random
from tests.routes import track_along


def rendered(tracks, **settings):
    settings = Settings(**settings)
    batch = Batch(settings, recipe_for(settings), Frame.fit_transform(tracks, settings)[1])
    batch.arrays.update(rendering.Renderer().transform(batch, ignore_progress))
    return batch


def test_altitude_is_drawn_as_colour_and_north_is_up():
    climb = track_along([0, 9000j], np.random.default_rng(0), noise=0)
    climb["altitude"] = np.linspace(0, 3000, len(climb))
    batch = rendered(Tracks.from_parts([climb], ["a"]))
    [image] = rendering.render(batch)
    assert tuple(image[rendering.SIZE - rendering.BORDER - 1, 47]) == rendering.COLOURS[0]
    assert tuple(image[rendering.BORDER, 47]) == rendering.COLOURS[-1]
    np.testing.assert_array_equal(rendering.grey_images(batch)[0], cv2.cvtColor(image, cv2.COLOR_BGR2GRAY))


def test_a_figure_is_drawn_in_the_same_pose_however_it_is_turned():
    tracks = simulated_patterns(per_pattern=1)
    upright, turned = (
        rendering.outlines(rendered(each, by="shape")) for each in (tracks, turned_at_random(tracks))
    )
    assert np.abs(upright - turned).max() < 0.1


@pytest.mark.parametrize("soft", [True, False])
def test_matching_by_matrix_product_agrees_with_comparing_every_pair(soft):
    batch = rendered(simulated_patterns(per_pattern=2), by="shape", method="fused" if soft else "paper")
    vectors = keypoint_matching.keypoint_vectors(batch)
    present = [image[image.any(axis=1)] for image in vectors]

    def similarity(ours, theirs):
        nearest = ((ours[:, None] - theirs) ** 2).sum(axis=2).min(axis=1)
        return np.mean(
            np.exp(-nearest / keypoint_matching.SOFTNESS)
            if soft
            else nearest < keypoint_matching.MATCH_DISTANCE
        )

    expected = [[similarity(ours, theirs) for theirs in present] for ours in present]
    np.testing.assert_allclose(
        keypoint_matching.Matcher(vectors, soft).similarities(vectors), expected, atol=1e-4
    )
