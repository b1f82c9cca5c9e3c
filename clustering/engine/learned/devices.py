"""Where the networks run, and what is said when memory runs out there."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch

from clustering.errors import InputError

GPU_FULL = (
    "The GPU ran out of memory. Try again when less is running on it, "
    'or start Trajsite with CUDA_VISIBLE_DEVICES="" to use the CPU.'
)
# A card with no room for a context or a library's workspace gives these, and no OutOfMemoryError.
_GPU_FULL_SIGNS = re.compile(r"CUDA error: out of memory|_STATUS_ALLOC_FAILED")


@cache
def device() -> torch.device:
    # By default cuDNN may sum in any order and in 10 bits, and one seed would give different clusters.
    torch.backends.cudnn.deterministic, torch.backends.cudnn.allow_tf32 = True, False
    return torch.device("cuda" if torch.cuda.is_available() and _has_kernels_for_the_card() else "cpu")


def _has_kernels_for_the_card() -> bool:
    """torch calls any card available, even one that is older than all that it was compiled for."""
    compiled_for = re.findall(r"sm_(\d+)", " ".join(torch.cuda.get_arch_list()))
    major, minor = torch.cuda.get_device_capability()
    return 10 * major + minor >= min(map(int, compiled_for), default=0)


@contextmanager
def explaining_lack_of_memory() -> Iterator[None]:
    """torch raises a RuntimeError where other libraries raise a MemoryError."""
    try:
        yield
    except RuntimeError as error:
        if "DefaultCPUAllocator" in str(error):
            raise MemoryError(str(error)) from error
        if isinstance(error, torch.OutOfMemoryError) or _GPU_FULL_SIGNS.search(str(error)):
            raise InputError(GPU_FULL) from error
        raise
