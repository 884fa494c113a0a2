"""How hot loops are compiled.

numba's cache is keyed on a function's own file, so kernels that call each other share a file.
It lies beside the source, or else in the user's cache folder, or else in a temporary one.
"""

import os
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any, Callable, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Everything in fastmath but the promise of no NaN or infinity, which sensor data breaks.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz", "afn"}
_CONFIG: Any = numba.config  # its attributes are made as it loads


def kernel(function: Function) -> Function:
    """Compile a function once, cache it on disk and let it run without the GIL."""
    compiled = numba.njit(nogil=True, fastmath=_FAST_MATH, error_model="numpy")(function)
    if not _CONFIG.DISABLE_JIT:
        _cache(compiled)
    return cast(Function, compiled)


def inner_kernel(function: Function) -> Function:
    """For a kernel that others call in their innermost loops, and that makes no array.

    It is compiled into its callers, and counts no references to its arrays, which would cost more
    than its arithmetic.
    """
    options: Any = {"forceinline": True, "_nrt": False}
    return cast(Function, numba.njit(fastmath=_FAST_MATH, error_model="numpy", **options)(function))


def _cache(compiled: Any) -> None:
    """With nowhere at all to write, each process compiles for itself."""
    try:
        compiled.enable_caching()
    except RuntimeError:  # numba can write to none of its folders
        with suppress(OSError, RuntimeError):
            _CONFIG.CACHE_DIR = str(_private_temporary_folder())
            compiled.enable_caching()


def _private_temporary_folder() -> Path:
    """The same in every run. What is in it gets executed, so nobody else may have made it."""
    folder = Path(tempfile.gettempdir(), f"pushlab-numba-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise PermissionError(f"{folder} is open to other users")
    return folder
