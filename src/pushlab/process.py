"""The process as a whole: its threads, and its settings for handling images."""

import atexit
import ctypes
import gc
import os

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


def core_count(most: int = 8) -> int:
    """How many threads to run, for work that gains nothing from more than `most`."""
    return min(os.cpu_count() or 1, most)


def tune_process() -> None:
    """Call it before importing NumPy and numba."""
    # The matrices here are tiny, and idle BLAS threads spin on cores that others need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(50_000)  # numba's many objects make each collection slow
    atexit.register(gc.freeze)  # or leaving walks them all once more
    # glibc hands each freed image back to the system, so the next costs a fault for every page.
    if mallopt := getattr(ctypes.pythonapi, "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 64 << 20)
