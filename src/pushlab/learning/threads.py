"""Spreading work over the cores. The kernels and NumPy's large operations release the GIL."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from typing import Callable, Sequence, TypeVar

from threadpoolctl import threadpool_limits

from pushlab.process import core_count

Progress = Callable[[int, int], None]  # jobs done, and jobs in all
Job = TypeVar("Job")
Output = TypeVar("Output")


def in_threads(
    work: Callable[[Job], Output], jobs: Sequence[Job], progress: Progress | None = None
) -> list[Output]:
    """Run jobs on every core. BLAS keeps to one thread, so the core count changes no result."""
    outputs = []
    with threadpool_limits(1), ThreadPoolExecutor(core_count()) as pool:
        for output in pool.map(work, jobs):
            outputs.append(output)
            if progress:
                progress(len(outputs), len(jobs))
    return outputs
