"""A scorecard's log-odds for given bins, with each column's trend kept."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.linalg import block_diag

from fewbits.arrays import Floats
from fewbits.search.fusion.newton import ROUNDS, Statistics, least_loss

Measure: TypeAlias = Callable[[Floats], Statistics]  # of every level's score, then the intercept


class Steps(NamedTuple):
    """One column's levels, as steps: from each ordered bin to the next, and to each other level."""

    shares: Floats  # of the rows, in each level
    signs: Floats  # that each step between ordered bins must have; 0 leaves it free

    def basis(self) -> Floats:
        """The scores that each step gives, less their mean, so that zero is neutral."""
        count, ordered = len(self.shares), len(self.signs) + 1
        basis = np.eye(count)
        basis[:ordered, :ordered] = np.tri(ordered)
        return np.asarray(basis[:, 1:] - self.shares @ basis[:, 1:])

    def of(self, scores: Floats) -> Floats:
        ordered = len(self.signs) + 1
        return np.concatenate([np.diff(scores[:ordered]), scores[ordered:] - scores[0]])


def fit_scores(
    measure: Measure,
    columns: Sequence[Steps],
    start: Sequence[Floats],
    intercept: float,
    ridge: float,
    tolerance: float,
    rounds: int = ROUNDS,
) -> tuple[list[Floats], float, float]:
    """Each column's scores, the intercept, and the loss that `measure` sums, with a ridge."""
    basis = block_diag(*(column.basis() for column in columns), [[1.0]])
    signs = [np.pad(c.signs, (0, len(c.shares) - 1 - len(c.signs))) for c in columns]
    pairs = list(zip(columns, start, strict=True))
    intercept += sum(float(column.shares @ scores) for column, scores in pairs)

    def in_steps(point: Floats) -> Statistics:
        loss, gradient, hessian = measure(basis @ point)
        return Statistics(loss, basis.T @ gradient, basis.T @ hessian @ basis)

    point = np.concatenate([*(column.of(scores) for column, scores in pairs), [intercept]])
    penalty = ridge * basis[:-1].T @ basis[:-1]
    point, loss = least_loss(
        in_steps, point, penalty, tolerance, np.concatenate([*signs, [0]]), rounds
    )
    *scores, last = np.split(basis @ point, np.cumsum([len(c.shares) for c in columns], dtype=int))
    return scores, float(last[0]), loss
