"""The 1-D convolutional autoencoder, which serves for the shape code and for fusion."""

import torch
from torch import Tensor, nn

from clustering.engine.archive import Arrays
from clustering.engine.learned.training import Autoencoder, encode, seeded, tensor, train
from clustering.engine.linear_algebra import principal_axes, typical_rows
from clustering.engine.preprocessing.batch import Batch
from clustering.engine.stages import Progress, ignore_progress
from clustering.tracks.arrays import Array

FILTERS = 8


class ConvolutionalAutoencoder(Autoencoder):
    """Convolution and pooling from (channels, length) to a code, and their mirror image back."""

    def __init__(self, channels: int, length: int, code_size: int) -> None:
        super().__init__()
        half = length // 2
        self.encoder = nn.Sequential(
            nn.Conv1d(channels, FILTERS, 3, padding=1),
            nn.ELU(),
            nn.MaxPool1d(2),
            nn.Conv1d(FILTERS, 1, 3, padding=1),
            nn.Flatten(),
            nn.Identity() if half == code_size else nn.Linear(half, code_size),
        )
        self.decoder = nn.Sequential(
            nn.Identity() if half == code_size else nn.Linear(code_size, half),
            nn.Unflatten(1, (1, half)),
            nn.Conv1d(1, FILTERS, 3, padding=1),
            nn.ELU(),
            nn.Upsample(scale_factor=2),
            nn.Conv1d(FILTERS, channels, 3, padding=1),
        )

    def encode(self, inputs: Tensor) -> Tensor:
        code: Tensor = self.encoder(inputs)
        return code

    def loss(self, inputs: Tensor) -> Tensor:
        return nn.functional.mse_loss(self.decoder(self.encode(inputs)), inputs)


class DistanceKeepingAutoencoder(ConvolutionalAutoencoder):
    """Adds a linear path that starts from PCA, and a loss that keeps near tracks near at every scale.

    Reconstruction alone is free to fold and stretch the code, which K-means cannot undo.
    """

    def __init__(self, channels: int, length: int, code_size: int) -> None:
        super().__init__(channels, length, code_size)
        self.axes = nn.Buffer(torch.zeros(channels * length, code_size))
        # At zero, the convolutions start as a correction of nothing.
        self.code_gain = nn.Parameter(torch.zeros(code_size))
        self.output_gain = nn.Parameter(torch.zeros(channels, length))

    def encode(self, inputs: Tensor) -> Tensor:
        return inputs.flatten(1) @ self.axes + self.code_gain * super().encode(inputs)

    def loss(self, inputs: Tensor) -> Tensor:
        code = self.encode(inputs)
        rebuilt: Tensor = (code @ self.axes.T).view_as(inputs) + self.output_gain * self.decoder(code)
        drift = _log_distances(code) - _log_distances(inputs.flatten(1))
        return (rebuilt - inputs).square().sum() / len(inputs) + drift.square().mean()


def _log_distances(rows: Tensor) -> Tensor:
    lengths = rows.square().sum(1)
    return torch.log((lengths[:, None] + lengths - 2 * rows @ rows.T).clamp(min=0) + 0.01)


def _network(inputs: Array, code_size: int, batch: Batch) -> ConvolutionalAutoencoder:
    kind = DistanceKeepingAutoencoder if batch.recipe.keep_distances else ConvolutionalAutoencoder
    return seeded(lambda: kind(inputs.shape[1], inputs.shape[2], code_size), batch.settings.seed)


def fit_network(inputs: Array, code_size: int, batch: Batch, progress: Progress) -> Arrays:
    """Trains on centred inputs (n, channels, length)."""
    network = _network(inputs, code_size, batch)
    if isinstance(network, DistanceKeepingAutoencoder):
        network.axes.copy_(tensor(principal_axes(typical_rows(inputs.reshape(len(inputs), -1)), code_size)))
    return train(network, inputs, batch.recipe.training_steps, batch.settings.seed, progress)


def apply_network(
    weights: Arrays, inputs: Array, code_size: int, batch: Batch, progress: Progress = ignore_progress
) -> Array:
    return encode(_network(inputs, code_size, batch), weights, inputs, progress)
