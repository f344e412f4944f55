"""Send weighted patterns of codes over noisy links: exactly if possible, else by simulation."""

import math
from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

import numpy as np

from fewbits.arrays import Array, Floats, Ints, distinct, summed

# P(received | sent) for each noisy column of the codes. The other columns arrive as they were.
Matrices: TypeAlias = Mapping[int, Floats]


class Received(NamedTuple):
    codes: Ints  # (patterns, sensors)
    masses: Floats  # (classes, patterns)
    is_exact: bool


def merged(codes: Ints, masses: Floats) -> tuple[Ints, Floats]:
    """Add up the masses of equal rows."""
    example, which = distinct(codes.T, len(codes))
    return codes[example], np.array([summed(which, row, len(example)) for row in masses])


def through(tensor: Floats, matrices: Matrices, first_axis: int) -> Floats:
    """Multiply axis `first_axis + i` by `matrices[i]`."""
    for i, matrix in matrices.items():
        axis = first_axis + i
        tensor = np.moveaxis(np.tensordot(tensor, matrix, (axis, 0)), -1, axis)
    return tensor


def simulated(codes: Array, matrices: Matrices, rng: np.random.Generator) -> Array:
    """What arrives when each row is sent once."""
    arrived = codes.copy(order="K")
    for i, matrix in matrices.items():
        sent, width = codes[:, i].astype(np.intp), matrix.shape[1]
        # Row k of the matrix takes up [k, k + 1), so one search serves every row.
        edges = (np.minimum(matrix.cumsum(axis=1), 1) + np.arange(len(matrix))[:, None]).ravel()
        found = edges.searchsorted(sent + rng.random(len(sent)), side="right")
        arrived[:, i] = np.minimum(found - sent * width, width - 1)
    return arrived


def transmit(
    codes: Ints, masses: Floats, matrices: Matrices, *, most_cells: int, draws: int, seed: int
) -> Received:
    """Exact if at most `most_cells` patterns can arrive; otherwise at least `draws` are drawn."""
    if not matrices or not len(codes):
        return Received(codes, masses, True)
    clean = [i for i in range(codes.shape[1]) if i not in matrices]
    example, context = distinct(codes.T[clean], len(codes))
    contexts = codes[example][:, clean]
    if len(contexts) * math.prod(matrix.shape[1] for matrix in matrices.values()) > most_cells:
        return _sampled(codes, masses, matrices, draws, seed)
    shape = (len(contexts), *map(len, matrices.values()))
    cells = np.ravel_multi_index((context, *codes[:, list(matrices)].T), shape)
    sent = np.array([summed(cells, row, math.prod(shape)) for row in masses])
    tensor = through(sent.reshape(-1, *shape), dict(enumerate(matrices.values())), 2)
    where = np.nonzero(tensor.any(axis=0))
    arrived = np.empty((len(where[0]), codes.shape[1]), codes.dtype)
    arrived[:, clean], arrived[:, list(matrices)] = contexts[where[0]], np.transpose(where[1:])
    return Received(arrived, np.ascontiguousarray(np.moveaxis(tensor, 0, -1)[where].T), True)


def _sampled(codes: Ints, masses: Floats, matrices: Matrices, draws: int, seed: int) -> Received:
    """Send each pattern in proportion to its mass, with every class counting equally."""
    shares = (masses / np.maximum(masses.sum(axis=1, keepdims=True), 1e-300)).sum(axis=0)
    copies = np.ceil(shares * (draws / shares.sum())).astype(np.intp).clip(min=1)
    arrived = simulated(codes.repeat(copies, axis=0), matrices, np.random.default_rng(seed))
    return Received(*merged(arrived, (masses / copies).repeat(copies, axis=1)), False)
