"""Describes each image by how well its keypoints match those of 100 reference images."""

from typing import Self

import cv2
import numpy as np
import torch

from clustering.engine.archive import Arrays
from clustering.engine.fitted import Fitted
from clustering.engine.learned.devices import explaining_lack_of_memory
from clustering.engine.learned.rendering import SIZE, grey_images
from clustering.engine.learned.surf import surf
from clustering.engine.learned.training import tensor
from clustering.engine.linear_algebra import unit_length
from clustering.engine.parallel import map_chunks
from clustering.engine.preprocessing.batch import Batch
from clustering.engine.stages import Progress
from clustering.tracks.arrays import Array

REFERENCES = 100
# Soft matching: a match's width in squared distance, and what one image width between two keypoints adds to that.
SOFTNESS = 0.3
PLACE_WEIGHT = 2.0
# The published method's hand-set numbers: the least Hessian response, and a match's squared distance.
HESSIAN_THRESHOLD = 1e-3
MATCH_DISTANCE = 0.09
ABSENT = 1e4


def keypoint_vectors(batch: Batch) -> Array:
    """(n, keypoints, d) for the batch's images, to be compared by distance. Unused rows are zero."""
    soft, limit, images = batch.recipe.soft_matching, batch.recipe.keypoints, grey_images(batch)
    if batch.settings.detector == "sift":
        keypoints, descriptors = _sift(images, limit)
    else:
        # An image in a known pose needs no orientation, and says more without.
        threshold = 1e-6 if soft else HESSIAN_THRESHOLD
        keypoints, descriptors = surf(images, threshold, limit, soft, batch.recipe.first_octave)
    if not soft:
        return descriptors
    return np.concatenate([descriptors, keypoints[..., :2] * np.float32(PLACE_WEIGHT / SIZE)], axis=2)


def _sift(images: Array, limit: int) -> tuple[Array, Array]:
    detector = cv2.SIFT.create(nfeatures=limit, contrastThreshold=0.01, edgeThreshold=50)
    places, descriptors = (
        np.zeros((len(images), limit, 2), np.float32),
        np.zeros((len(images), limit, 128), np.float32),
    )
    for n, image in enumerate(images):
        found, described = detector.detectAndCompute(image, None)
        for row, i in enumerate(sorted(range(len(found)), key=lambda i: -found[i].response)[:limit]):
            places[n, row], descriptors[n, row] = found[i].pt, described[i]
    return places, unit_length(descriptors)


class Matcher:
    """Compares keypoints with those of all references in one matrix product."""

    def __init__(self, references: Array, soft: bool) -> None:
        flat = references.transpose(1, 0, 2).reshape(-1, references.shape[2])
        lengths = (flat**2).sum(axis=1)
        self.count, self.soft = len(references), soft
        self.columns, self.bias = tensor(-2 * flat.T), tensor(np.where(lengths > 0, lengths, ABSENT))

    @explaining_lack_of_memory()
    def similarities(self, vectors: Array) -> Array:
        """(n, references): the share of each image's keypoints that have a match in each reference."""
        # A few images at a time keep the product in the processor's cache.
        return torch.cat([self._match(some) for some in torch.split(tensor(vectors), 8)]).cpu().numpy()

    def _match(self, vectors: torch.Tensor) -> torch.Tensor:
        images, keypoints, _ = vectors.shape
        lengths = vectors.square().sum(2, keepdim=True)
        products = torch.addmm(self.bias, vectors.flatten(0, 1), self.columns)
        nearest = products.view(images, keypoints, -1, self.count).amin(2) + lengths
        matched = torch.exp(-nearest.clamp(max=20) / SOFTNESS) if self.soft else nearest < MATCH_DISTANCE
        present = (lengths > 0).float()
        return (matched * present).sum(1) / present.sum(1).clamp(min=1)


class KeypointReferences(Fitted):
    """The matching stage."""

    references: Array  # (REFERENCES, keypoints, d)

    @classmethod
    def fit(cls, batch: Batch, progress: Progress) -> Self:
        vectors = keypoint_vectors(batch.take(slice(REFERENCES)))
        # With fewer tracks than references, some serve twice.
        return cls(references=vectors[np.arange(REFERENCES) % len(vectors)])

    def transform(self, batch: Batch, progress: Progress) -> Arrays:
        matcher = Matcher(self.references, batch.recipe.soft_matching)
        chunks = map_chunks(
            lambda rows: matcher.similarities(keypoint_vectors(batch.take(rows))), len(batch), 64, progress
        )
        similarities = np.concatenate(chunks)
        if batch.recipe.soft_matching:
            # Some images match everything a little; what tells is which references they match more.
            similarities = unit_length(similarities - similarities.mean(axis=1, keepdims=True))
        return {"similarities": similarities}
