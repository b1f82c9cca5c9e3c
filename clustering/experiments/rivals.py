"""The methods that the paper compares itself with. Nothing outside the experiments uses them."""

import numpy as np
from numba import njit
from scipy.cluster.hierarchy import ward
from torch import Tensor, nn

from clustering.engine.cluster.refinement import cut
from clustering.engine.learned import gru_autoencoder, keypoint_matching, rendering
from clustering.engine.learned.training import Autoencoder, encode, seeded, train
from clustering.engine.parallel import map_chunks, map_each
from clustering.engine.preprocessing.batch import Batch
from clustering.engine.stages import ignore_progress
from clustering.tracks.arrays import Array


def dtw_labels(batch: Batch, k: int) -> Array:
    """Dynamic time warping between 32 places of every two tracks, then Ward's clustering."""
    places = np.ascontiguousarray(batch["place"][:, ::2])
    return cut(ward(dtw_distances(places)), k)


def dtw_distances(sequences: Array) -> Array:
    """Between every two of (n, steps, channels), in the order of SciPy's condensed matrices.

    This is the textbook warping. The engine's has a band and a price for stalling, and would be no fair rival.
    """
    return np.concatenate(map_each(lambda n: _warp(sequences[n], sequences[n + 1 :]), range(len(sequences))))


@njit(nogil=True)
def _warp(one: Array, others: Array) -> Array:
    steps, channels = one.shape
    total = np.full((steps + 1, steps + 1), np.inf)
    total[0, 0] = 0
    distances = np.empty(len(others))
    for n, other in enumerate(others):
        for i in range(steps):
            for j in range(steps):
                cost = 0.0
                for channel in range(channels):
                    cost += (one[i, channel] - other[j, channel]) ** 2
                total[i + 1, j + 1] = cost + min(total[i, j], total[i, j + 1], total[i + 1, j])
        distances[n] = np.sqrt(total[steps, steps])
    return distances


def mfa_code(batch: Batch) -> Array:
    """Three GRU autoencoders side by side: on position, speed and acceleration, and heading and turn rate."""
    velocity, seconds = batch["velocity"], batch["duration"][:, None] / batch["velocity"].shape[1]
    speed, heading = np.abs(velocity), np.unwrap(np.angle(velocity))
    groups = (
        batch["timed_place"][:, 1:, :2],
        np.dstack([speed, np.gradient(speed, axis=1) / seconds]),
        np.dstack([heading % (2 * np.pi), np.gradient(heading, axis=1) / seconds]),
    )
    codes = []
    for values in groups:
        inputs = gru_autoencoder.Padding.fit(values, batch["duration"]).transform(values, batch["duration"])
        weights = gru_autoencoder.fit_network(inputs, batch, ignore_progress)
        codes.append(gru_autoencoder.apply_network(weights, inputs, batch, ignore_progress))
    return np.hstack(codes)


class ImageAutoencoder(Autoencoder):
    learning_rate = 0.003

    def __init__(self, code_size: int) -> None:
        super().__init__()
        side = rendering.SIZE // 16
        self.encoder = nn.Sequential(
            *(nn.Conv2d(1, 8, 4, 2, 1), nn.ELU(), nn.Conv2d(8, 16, 4, 2, 1), nn.ELU(), nn.MaxPool2d(2)),
            *(nn.Flatten(), nn.Linear(16 * side * side, code_size)),
        )
        self.decoder = nn.Sequential(
            *(nn.Linear(code_size, 16 * side * side), nn.ELU(), nn.Unflatten(1, (16, side, side))),
            *(nn.Upsample(scale_factor=2), nn.ConvTranspose2d(16, 8, 4, 2, 1), nn.ELU()),
            nn.ConvTranspose2d(8, 1, 4, 2, 1),
        )

    def encode(self, inputs: Tensor) -> Tensor:
        code: Tensor = self.encoder(inputs)
        return code

    def loss(self, inputs: Tensor) -> Tensor:
        return nn.functional.mse_loss(self.decoder(self.encode(inputs)), inputs)


def image_code(batch: Batch) -> Array:
    """A convolutional autoencoder on the rendered images themselves, at half their size."""
    half = rendering.SIZE // 2
    inputs = (
        rendering.grey_images(batch).reshape(-1, 1, half, 2, half, 2).mean(axis=(3, 5), dtype=np.float32)
        / 255
    )
    network = seeded(lambda: ImageAutoencoder(batch.recipe.code_size), batch.settings.seed)
    weights = train(network, inputs, batch.recipe.training_steps, batch.settings.seed, ignore_progress)
    return encode(network, weights, inputs)


def similarity_matrix(batch: Batch) -> Array:
    """Every track matched against every track, instead of against 100 references."""
    vectors = keypoint_matching.keypoint_vectors(batch)

    def columns(references: slice) -> Array:
        return keypoint_matching.Matcher(vectors[references], batch.recipe.soft_matching).similarities(
            vectors
        )

    return np.hstack(map_chunks(columns, len(batch), keypoint_matching.REFERENCES))
