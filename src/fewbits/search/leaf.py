"""How to compile the small helpers that kernels call with arrays."""

from fewbits.search.jit import Function, _compiled


def leaf(function: Function) -> Function:
    """An inlined helper that makes no array, so it need not count references to its arguments.

    The counting is atomic, and takes longer than the arithmetic of a cell's cost.
    """
    return _compiled(function, forceinline=True, _nrt=False)
