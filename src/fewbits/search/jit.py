"""The one way that kernels are compiled: cached on disk, and free of the GIL.

Numba notices a change only in a kernel's own file, so keep a kernel beside the ones it calls.
Inputs of another type, layout or writability compile it again, so normalise them first.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first call. Division by zero gives infinity, as in NumPy."""
    options = {"nogil": True, "error_model": "numpy"}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # neither the install nor the home folder is writable
        return cast(Function, numba.njit(**options)(function))
