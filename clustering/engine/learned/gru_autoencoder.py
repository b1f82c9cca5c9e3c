"""The temporal autoencoder's stage: a GRU reads each track as a sequence, and gives a short code."""

from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from clustering.engine.archive import Arrays
from clustering.engine.fitted import Fitted
from clustering.engine.learned.training import Autoencoder, encode, seeded, train
from clustering.engine.linear_algebra import as_channels, phase, unit_length
from clustering.engine.preprocessing.batch import Batch, posed
from clustering.engine.stages import Progress
from clustering.tracks.arrays import Array

STEPS = 16
# Padded tracks share one clock, which is made fine enough to leave the median track this many steps.
MEDIAN_STEPS, MOST_PADDED_STEPS = 24, 96


class GruAutoencoder(Autoencoder):
    """The code is repeated at every step into a decoder that mirrors the encoder."""

    learning_rate = 0.015

    def __init__(self, channels: int, code_size: int, pooled: bool) -> None:
        super().__init__()
        self.pooled = pooled
        self.encoder = nn.GRU(channels, code_size, batch_first=True)
        self.decoder = nn.GRU(code_size, code_size, batch_first=True)
        self.output = nn.Linear(code_size, channels)

    def encode(self, inputs: Tensor) -> Tensor:
        states: Tensor = self.encoder(inputs)[0]
        if self.pooled:
            # The last state alone remembers little of a track's start.
            return states.mean(1) + states[:, -1] / 2
        # The state at the track's end, before the padding washes it out.
        return states[torch.arange(len(inputs)), inputs.any(2).sum(1) - 1]

    def loss(self, inputs: Tensor) -> Tensor:
        repeated = self.encode(inputs)[:, None].expand(-1, inputs.shape[1], -1)
        outputs = self.output(self.decoder(repeated)[0])
        # Padding is masked, or the code would be spent on when each track ends.
        masked = outputs if self.pooled else outputs * inputs.any(2, keepdim=True)
        return nn.functional.mse_loss(masked, inputs)


def _knots(sequences: Array) -> Array:
    return sequences[:, np.linspace(0, sequences.shape[1] - 1, STEPS + 1).round().astype(int)]


def _step_means(sequences: Array) -> Array:
    totals = _knots(np.cumsum(np.insert(sequences, 0, 0, axis=1), axis=1))
    widths = np.diff(_knots(np.arange(sequences.shape[1] + 1)[None]))
    means: Array = np.diff(totals, axis=1) / widths.reshape(1, STEPS, *[1] * (sequences.ndim - 2))
    return means


def _route_channels(batch: Batch) -> Array:
    # Far places are drawn in, so that they do not saturate the GRU.
    place = np.arcsinh(_step_means(batch["place"]))
    heading = unit_length(np.diff(_knots(batch["place"]), axis=1))
    return np.dstack([place, heading, _step_means(batch["altitude"])])


def _shape_channels(batch: Batch) -> Array:
    figure = posed(batch["figure"])
    return as_channels(_step_means(figure), phase(np.diff(_knots(figure))))


def _behaviour_channels(batch: Batch) -> Array:
    speed = _step_means(np.abs(batch["velocity"]))
    mean = speed.mean(axis=1, keepdims=True) + 1e-6
    straightness = np.abs(_step_means(batch["velocity"])) / (speed + 0.1 * mean)
    return np.dstack(
        [np.log(speed + 0.2 * mean), speed / mean, straightness, _step_means(batch["timed_altitude"])]
    )


def _all_attributes(batch: Batch) -> Array:
    velocity = batch["velocity"]
    bearing = np.arctan2(velocity.real, velocity.imag) % (2 * np.pi)
    return np.dstack(
        [batch["timed_place"][:, 1:, :2], batch["timed_altitude"][:, 1:], np.abs(velocity), bearing]
    )


CHANNELS = {
    "route": _route_channels,
    "shape": _shape_channels,
    "behaviour": _behaviour_channels,
    "padded": _all_attributes,
}


def _network(inputs: Array, batch: Batch) -> GruAutoencoder:
    pooled = batch.recipe.sequence != "padded"
    return seeded(
        lambda: GruAutoencoder(inputs.shape[2], batch.recipe.code_size, pooled), batch.settings.seed
    )


def fit_network(inputs: Array, batch: Batch, progress: Progress) -> Arrays:
    return train(_network(inputs, batch), inputs, batch.recipe.training_steps, batch.settings.seed, progress)


def apply_network(weights: Arrays, inputs: Array, batch: Batch, progress: Progress) -> Array:
    return encode(_network(inputs, batch), weights, inputs, progress)


class Centring(Fitted):
    mean: Array  # (channels,)

    def transform(self, values: Array, durations: Array) -> Array:
        centred: Array = values - self.mean
        return centred


class Padding(Fitted):
    """Scales values from 0 to 1, on one clock for all tracks, with zeros after the end of a shorter one."""

    low: Array  # (channels,)
    range: Array  # (channels,)
    longest: float  # seconds
    steps: int

    @classmethod
    def fit(cls, values: Array, durations: Array) -> Self:
        low, high = np.quantile(values, [0.001, 0.999], axis=(0, 1))
        median, longest = np.quantile(durations, [0.5, 0.99])
        steps = int(np.clip(MEDIAN_STEPS * longest / median, 2 * STEPS, MOST_PADDED_STEPS))
        return cls(low=low, range=np.maximum(high - low, 1e-6), longest=longest, steps=steps)

    def transform(self, values: Array, durations: Array) -> Array:
        shares = np.linspace(0, self.longest, self.steps) / durations[:, None]
        steps = (np.minimum(shares, 1) * (values.shape[1] - 1)).round().astype(int)
        scaled = (np.take_along_axis(values, steps[..., None], axis=1) - self.low) / self.range
        inputs: Array = scaled * (shares <= 1)[..., None]
        return inputs


class GruEncoder(Fitted):
    scaling: Centring | Padding
    weights: Arrays

    @classmethod
    def fit(cls, batch: Batch, progress: Progress) -> Self:
        values, durations = CHANNELS[batch.recipe.sequence](batch), batch["duration"]
        is_padded = batch.recipe.sequence == "padded"
        scaling = Padding.fit(values, durations) if is_padded else Centring(mean=values.mean(axis=(0, 1)))
        return cls(
            scaling=scaling, weights=fit_network(scaling.transform(values, durations), batch, progress)
        )

    def transform(self, batch: Batch, progress: Progress) -> Arrays:
        inputs = self.scaling.transform(CHANNELS[batch.recipe.sequence](batch), batch["duration"])
        return {"gru": apply_network(self.weights, inputs, batch, progress)}
