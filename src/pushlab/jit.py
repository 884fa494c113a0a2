"""How hot loops are compiled.

numba's cache is keyed on a function's own file, so kernels that call each other share a file.
It falls back to the user's cache folder when the install is read-only.
"""

from typing import Any, Callable, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Everything in fastmath but the promise of no NaN or infinity, which sensor data breaks.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz", "afn"}


def kernel(function: Function) -> Function:
    """Compile a function once, cache it on disk and let it run without the GIL."""
    compile_ = numba.njit(cache=True, nogil=True, fastmath=_FAST_MATH, error_model="numpy")
    return cast(Function, compile_(function))
