"""The one way that kernels are compiled: cached on disk, and free of the GIL.

Numba notices a change only in a kernel's own file: after editing one that kernels in other files
call, delete the `__pycache__` folders. Inputs of another type, layout or writability compile a
kernel again, so normalise them first.
"""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

# Numba compiles a kernel again for each constant that it is called with, unless it is cast.
whole = cast(Callable[[Any], int], np.int64)
ZERO, ONE = whole(0), whole(1)


def kernel(function: Function) -> Function:
    """Compile on first call. Division by zero gives infinity, as in NumPy."""
    return _compiled(function)


def vector_kernel(function: Function) -> Function:
    """A kernel that may reorder its sums to use SIMD, the same way on every run."""
    return _compiled(function, fastmath={"reassoc", "nsz"})


def leaf(function: Function) -> Function:
    """An inlined helper that makes no array, and so need not count references to its arguments.

    The counting is atomic, and takes longer than the arithmetic of a small cell.
    """
    return _compiled(function, _nrt=False, forceinline=True)


def vector_leaf(function: Function) -> Function:
    """A vector kernel that, like a leaf, makes no array and counts no references."""
    return _compiled(function, fastmath={"reassoc", "nsz"}, _nrt=False)


def inlined(function: Function) -> Function:
    """A small vector leaf, which must be inlined for its caller's loop to use SIMD."""
    return _compiled(function, fastmath={"reassoc", "nsz"}, _nrt=False, forceinline=True)


def _compiled(function: Function, **options: Any) -> Function:
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # neither the install nor the home folder is writable
        return cast(Function, numba.njit(**options)(function))


class _Announcer(event.Listener):  # type: ignore[misc]
    """Say once why the first fit after installing takes a while."""

    announced = False

    def on_start(self, started: Any) -> None:
        ours = str(started.data["dispatcher"].py_func.__module__).startswith("fewbits.")
        if ours and not self.announced:
            self.announced = True
            logging.getLogger("fewbits").warning(
                "fewbits is compiling its kernels, which takes up to half a minute, only once."
            )

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
