import cv2
import numpy as np
import pytest

from clustering.engine.learned.surf import MARGIN, integral_image, surf

SIDE = 200


def scene(seed):
    """Overlapping soft blobs, which give keypoints that differ from each other."""
    random, (y, x) = np.random.default_rng(seed), np.mgrid[:SIDE, :SIDE]
    image = np.zeros((SIDE, SIDE))
    for _ in range(45):
        (across, down), size = random.uniform(55, SIDE - 55, 2), random.uniform(2.5, 5.5)
        image += random.uniform(0.4, 1) * np.exp(-((x - across) ** 2 + (y - down) ** 2) / (2 * size**2))
    return (255 * image / image.max()).astype(np.uint8)


def features(image, limit=20, upright=False):
    keypoints, descriptors = surf(image[None], 1e-5, limit, upright)
    found = keypoints[0, :, 2] > 0
    return keypoints[0, found], descriptors[0, found]


def repeats_and_matches(angle, scale, upright=False):
    """The share of keypoints found again in a turned and scaled copy, and of those, the share that match."""
    repeated, matched = [], []
    for seed in range(5):
        image, warp = scene(seed), cv2.getRotationMatrix2D((SIDE / 2, SIDE / 2), angle, scale)
        keypoints, descriptors = features(image, upright=upright)
        others, other_descriptors = features(cv2.warpAffine(image, warp, (SIDE, SIDE)), 40, upright)
        expected = keypoints[:, :2] @ warp[:, :2].T + warp[:, 2]
        is_there = np.linalg.norm(expected[:, None] - others[:, :2], axis=2) < 3
        best = (descriptors @ other_descriptors.T).argmax(axis=1)
        repeated += is_there.any(axis=1).tolist()
        matched += is_there[np.arange(len(best)), best][is_there.any(axis=1)].tolist()
    return np.mean(repeated), np.mean(matched)


def test_the_integral_image_gives_the_sum_of_any_box():
    image = np.random.default_rng(0).integers(0, 256, (30, 40), dtype=np.uint8)
    table = integral_image(image)[MARGIN:, MARGIN:]
    assert table[20, 35] - table[5, 35] - table[20, 7] + table[5, 7] == image[5:20, 7:35].sum()
    assert table[-1, -1] == image.sum()


def test_a_blob_is_found_at_its_centre_with_a_scale_that_follows_its_size():
    y, x = np.mgrid[:SIDE, :SIDE]
    scales = []
    for size in (3, 6):
        blob = (255 * np.exp(-((x - 90.4) ** 2 + (y - 111) ** 2) / (2 * size**2))).astype(np.uint8)
        keypoints, descriptors = features(blob)
        assert keypoints[0, :2] == pytest.approx([90.4, 111], abs=0.5)
        assert (descriptors.shape[1], np.linalg.norm(descriptors[0])) == (64, pytest.approx(1))
        scales.append(keypoints[0, 2])
    assert scales[1] / scales[0] == pytest.approx(2, rel=0.2)


def test_a_blank_image_has_no_keypoints():
    assert len(features(np.zeros((96, 96), np.uint8))[0]) == 0


@pytest.mark.parametrize(
    ("angle", "scale"), [(20, 1), (45, 1), (90, 1), (200, 1), (0, 0.8), (0, 1.5), (130, 1.3)]
)
def test_keypoints_repeat_and_descriptors_match_under_rotation_and_scaling(angle, scale):
    repeated, matched = repeats_and_matches(angle, scale)
    assert repeated > 0.7
    assert matched > 0.65


def test_it_is_the_orientation_that_makes_descriptors_survive_rotation():
    assert repeats_and_matches(90, 1, upright=True)[1] < 0.4
