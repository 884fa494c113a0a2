"""How hot loops are compiled.

A kernel's machine code holds the kernels and constants that it imports, but numba keys its cache on
one file. So the key here takes in their files too, or an upgrade would leave the old code running.
The cache lies beside the source, or else in the user's cache folder, or else in a temporary one.
"""

from __future__ import annotations

import os
import re
import sys
import tempfile
import zlib
from functools import lru_cache
from pathlib import Path
from types import ModuleType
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
        try:
            _CONFIG.CACHE_DIR = str(_private_temporary_folder())
            compiled.enable_caching()
        except (OSError, RuntimeError):
            return
    compiled._cache._cache_file._source_stamp = _checksums(compiled.py_func.__module__)


@lru_cache(maxsize=None)
def _checksums(module_name: str) -> frozenset[int]:
    """Of a module's source, and of each that it imports from its own package, and so on."""
    names = vars(sys.modules[module_name])
    if "__path__" in names:  # a package holds no kernel, but every module that has been loaded
        return frozenset()
    source = Path(names["__file__"]).read_text(encoding="utf-8")
    imported = set(re.findall(r"\nfrom (\S+) import ", f"\n{source}"))
    imported |= {each.__name__ for each in names.values() if isinstance(each, ModuleType)}
    package = module_name.partition(".")[0]
    ours = [name for name in imported if name.startswith(f"{package}.")]
    return frozenset([zlib.crc32(source.encode())]).union(*map(_checksums, ours))


def _private_temporary_folder() -> Path:
    """The same in every run. What is in it gets executed, so nobody else may have made it."""
    folder = Path(tempfile.gettempdir(), f"pushlab-numba-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise PermissionError(f"{folder} is open to other users")
    return folder
