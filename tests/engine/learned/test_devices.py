"""torch's answers about the card are made up here, since the tests need no GPU."""

import numpy as np
import pytest
import torch

from clustering.engine.learned import devices, training
from clustering.engine.learned.keypoint_matching import Matcher
from clustering.errors import InputError

CUDA_13 = ["sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120", "compute_120"]


@pytest.mark.parametrize(
    ("card", "build", "chosen"),
    [
        ((6, 1), CUDA_13, "cpu"),
        ((7, 0), CUDA_13, "cpu"),
        ((7, 5), CUDA_13, "cuda"),
        ((8, 9), CUDA_13, "cuda"),
        ((12, 0), CUDA_13, "cuda"),
        ((6, 1), ["sm_50", "sm_60", "sm_90a"], "cuda"),
    ],
)
def test_a_card_older_than_torchs_build_is_not_used(monkeypatch, card, build, chosen):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: card)
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: build)
    assert devices.device.__wrapped__().type == chosen


class Failing(training.Autoencoder):
    def __init__(self, work):
        super().__init__()
        self.encode = self.loss = work


@pytest.mark.parametrize(
    ("fault", "raised", "text"),
    [
        (torch.OutOfMemoryError("CUDA out of memory."), InputError, "CUDA_VISIBLE_DEVICES"),
        (torch.AcceleratorError("CUDA error: out of memory"), InputError, "CUDA_VISIBLE_DEVICES"),
        (RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED"), InputError, "CUDA_VISIBLE_DEVICES"),
        (RuntimeError("shapes differ"), RuntimeError, "shapes differ"),
    ],
)
def test_a_full_gpu_is_named_in_training_encoding_and_matching(monkeypatch, fault, raised, text):
    def fail(*_):
        raise fault

    inputs = np.ones((2, 3, 4))
    monkeypatch.setattr(torch, "addmm", fail)
    for work in (
        lambda: training.seeded(fail, 0),
        lambda: training.train(Failing(fail), inputs, 1, 0, print),
        lambda: training.encode(Failing(fail), {}, inputs),
        lambda: Matcher(inputs, soft=True).similarities(inputs),
    ):
        with pytest.raises(raised, match=text):
            work()


def test_torch_running_out_of_ordinary_memory_is_a_memory_error():
    with pytest.raises(MemoryError):
        training.seeded(lambda: torch.empty(2**60, dtype=torch.uint8, device="cpu"), 0)
