"""Training and running the autoencoders."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from clustering.engine.archive import Arrays
from clustering.engine.learned.devices import device, explaining_lack_of_memory
from clustering.engine.parallel import map_chunks, one_blas_thread
from clustering.engine.stages import Progress, ignore_progress
from clustering.tracks.arrays import Array

BATCH_SIZE = 64
LOSS_POINTS = 12


class Autoencoder(nn.Module):
    learning_rate = 0.01

    def encode(self, inputs: Tensor) -> Tensor:
        raise NotImplementedError

    def loss(self, inputs: Tensor) -> Tensor:
        raise NotImplementedError


Network = TypeVar("Network", bound=Autoencoder)


@explaining_lack_of_memory()
def tensor(array: Array) -> Tensor:
    return torch.as_tensor(np.ascontiguousarray(array, np.float32), device=device())


@contextmanager
def one_thread_per_operation() -> Iterator[None]:
    """`one_blas_thread`, for torch too."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with one_blas_thread():
            yield
    finally:
        torch.set_num_threads(threads)


@explaining_lack_of_memory()
def seeded(build: Callable[[], Network], seed: int) -> Network:
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return build().to(device())


@explaining_lack_of_memory()
def train(network: Autoencoder, inputs: Array, steps: int, seed: int, progress: Progress) -> Arrays:
    """Trains with Adam on random batches, and returns the weights."""
    data, random = tensor(inputs), np.random.default_rng(seed)
    weights: list[Tensor] = list(network.parameters())
    means, variances = ([torch.zeros_like(weight) for weight in weights] for _ in range(2))
    counters = [torch.zeros((), device=device()) for _ in weights]
    for step in range(steps):
        loss = network.loss(data[random.permutation(len(data))[:BATCH_SIZE]])
        gradients = [gradient.contiguous() for gradient in torch.autograd.grad(loss, weights)]
        rate = network.learning_rate * min(1, (step + 1) / 5, 2 * (1 - step / steps))
        # The Adam class would import torch's compiler, which takes longer than all of this training.
        with torch.no_grad():
            adam(
                weights, gradients, means, variances, [], counters,
                fused=True, amsgrad=False, beta1=0.9, beta2=0.99, lr=rate, weight_decay=0, eps=1e-8, maximize=False,
            )  # fmt: skip
        if step % max(1, steps // LOSS_POINTS) == 0:
            # Always on the same tracks, so that the curve shows learning and not the luck of a batch.
            with torch.no_grad():
                progress((step + 1) / steps, network.loss(data[:BATCH_SIZE]).item())
    return {name: weight.cpu().numpy() for name, weight in network.state_dict().items()}


@explaining_lack_of_memory()
def encode(
    network: Autoencoder, weights: Arrays, inputs: Array, progress: Progress = ignore_progress
) -> Array:
    network.load_state_dict({name: tensor(weights[name]) for name in network.state_dict()})

    @torch.no_grad()
    def chunk(rows: slice) -> Array:
        return network.encode(tensor(inputs[rows])).cpu().numpy()

    return np.concatenate(map_chunks(chunk, len(inputs), 500, progress))
