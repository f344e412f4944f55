"""A scorecard's log-odds for given bins: Newton's method, with each column's trend kept.

The rows are seen only through `Statistics`, which add up over parts of the data.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.linalg import block_diag, cho_solve, cholesky, solve_triangular
from scipy.optimize import lsq_linear

from fewbits.arrays import Floats, Ints
from fewbits.search.jit import kernel
from fewbits.threads import blocks, thread_map

_BLOCK_ROWS = 2**16
ROUNDS = 50


class Statistics(NamedTuple):
    """The summed logistic loss, and its derivatives in the intercept and each level's score."""

    loss: float
    gradient: Floats
    hessian: Floats

    def plus(self, other: "Statistics") -> "Statistics":
        return Statistics(
            self.loss + other.loss, self.gradient + other.gradient, self.hessian + other.hessian
        )


Measure: TypeAlias = Callable[[float, list[Floats]], Statistics]  # of an intercept and scores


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


def statistics(
    codes: Sequence[Ints],
    events: Floats,
    weights: Floats,
    intercept: float,
    scores: Sequence[Floats],
) -> Statistics:
    """The statistics of some rows, from each column's codes and scores."""
    flat = np.concatenate([[intercept], *scores])
    starts = np.cumsum([1, *map(len, scores)])

    def of_block(rows: slice) -> Statistics:
        places = np.zeros((len(codes) + 1, rows.stop - rows.start), np.uint32)
        for j, column in enumerate(codes):
            places[j + 1] = column[rows] + starts[j]
        gradient, upper = np.zeros(len(flat)), np.zeros((len(flat), len(flat)))
        loss = _accumulate(places.T.copy(), events[rows], weights[rows], flat, gradient, upper)
        return Statistics(loss, gradient, upper + np.triu(upper, 1).T)

    total, *others = thread_map(of_block, blocks(len(events), _BLOCK_ROWS))
    for other in others:
        total = total.plus(other)
    return total


class Fit(NamedTuple):
    """`objective` is the loss and the ridge penalty."""

    intercept: float
    scores: list[Floats]
    objective: float


def fit_scores(
    measure: Measure,
    columns: Sequence[Steps],
    start: Fit,
    ridge: float,
    tolerance: float,
    rounds: int = ROUNDS,
) -> Fit:
    """Minimise the loss that `measure` sums, with a ridge, until a step gains under `tolerance`."""
    basis = block_diag([[1.0]], *(column.basis() for column in columns))
    penalty = ridge * basis[1:].T @ basis[1:]
    signs = np.concatenate(
        [[0], *(np.pad(c.signs, (0, len(c.shares) - 1 - len(c.signs))) for c in columns)]
    )
    low, high = np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf)
    bounds = np.cumsum([1, *(len(column.shares) for column in columns)])[:-1]

    def evaluate(point: Floats) -> tuple[Fit, Statistics]:
        flat = basis @ point
        scores = np.split(flat, bounds)[1:]
        found = measure(flat[0], scores)
        return Fit(float(flat[0]), scores, found.loss + point @ penalty @ point / 2), found

    pairs = list(zip(columns, start.scores, strict=True))
    intercept = start.intercept + sum(column.shares @ scores for column, scores in pairs)
    point = np.concatenate([[intercept], *(c.of(scores) for c, scores in pairs)]).clip(low, high)
    fit, found = evaluate(point)
    for left in reversed(range(rounds + 1)):
        gradient = basis.T @ found.gradient + penalty @ point
        hessian = basis.T @ found.hessian @ basis + penalty
        target = _least_quadratic(hessian, hessian @ point - gradient, low, high)
        if gradient @ (point - target) < tolerance or not left:
            flat = basis @ target
            return Fit(float(flat[0]), np.split(flat, bounds)[1:], fit.objective)
        for _ in range(ROUNDS):
            tried, found = evaluate(target)
            if tried.objective <= fit.objective * (1 + 1e-12):
                break
            target = (point + target) / 2
        point, fit = target, tried
    return fit


def _least_quadratic(hessian: Floats, pull: Floats, low: Floats, high: Floats) -> Floats:
    """Minimise x'Hx/2 - pull'x within bounds."""
    root = cholesky(hessian + 1e-9 * np.diag(np.diag(hessian) * 1e-3 + 1e-3))
    free: Floats = cho_solve((root, False), pull)
    if ((low <= free) & (free <= high)).all():
        return free
    goal = solve_triangular(root, pull, trans="T")
    return np.asarray(
        lsq_linear(root, goal, (low, high), method="bvls", tol=1e-12).x.clip(low, high)
    )


@kernel
def _accumulate(
    places: Ints, events: Floats, weights: Floats, scores: Floats, gradient: Floats, upper: Floats
) -> float:
    loss, width = 0.0, places.shape[1]
    for row in range(len(places)):
        score = 0.0
        for j in range(width):
            score += scores[places[row, j]]
        small = np.exp(-abs(score))
        chance = (1.0 if score > 0 else small) / (1 + small)
        loss += weights[row] * (np.log1p(small) + max(score, 0.0) - events[row] * score)
        slope = weights[row] * (chance - events[row])
        curvature = weights[row] * small / (1 + small) ** 2
        for j in range(width):
            place = places[row, j]
            gradient[place] += slope
            for other in range(np.uint64(j), np.uint64(width)):
                upper[place, places[row, other]] += curvature
    return loss
