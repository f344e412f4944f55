"""How to compile the small helpers that kernels call with arrays."""

from typing import cast

import numpy as np

from fewbits.search.jit import Function, _compiled

# Numba compiles a callee afresh for each literal passed to it, but not for these.
ZERO, ONE = cast(int, np.int64(0)), cast(int, np.int64(1))


def leaf(function: Function) -> Function:
    """An inlined helper that makes no array, so it need not count references to its arguments.

    The counting is atomic, and takes longer than the arithmetic of a cell's cost.
    """
    return _compiled(function, forceinline=True, _nrt=False)
