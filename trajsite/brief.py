"""Tunes a process that does one thing and ends, where tidying up as it goes would only cost time."""

import ctypes
import gc
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager

M_TRIM_THRESHOLD, M_TOP_PAD, M_MMAP_THRESHOLD = -1, -2, -3


@contextmanager
def tuned_for_one_run() -> Iterator[None]:
    """This has to come before NumPy is imported."""
    # The engine keeps BLAS to one thread, and each library's others would spin as it loads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if platform.libc_ver()[0] == "glibc":
        # As `KEEP_HEAP` does for the site's processes: a temporary array's pages stay, for the next to use.
        for option, size in {M_MMAP_THRESHOLD: 2**25, M_TOP_PAD: 2**26, M_TRIM_THRESHOLD: 2**28}.items():
            ctypes.CDLL(None).mallopt(option, size)
    # The libraries make a million lasting objects, and searching those for cycles took a second.
    gc.set_threshold(2_000_000)
    yield
    gc.freeze()
