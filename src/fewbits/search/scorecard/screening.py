"""A smooth additive model of the event's chance, for the scorecard's bins to follow.

Cuts chosen on the labels themselves chase their noise. Chosen on this model's chances, they
minimise the loss expected under its posterior. Each column's log-odds have a normal prior, a
slope plus a random walk along intervals or independent over categories, whose scale is averaged
over by its marginal likelihood. That likelihood also says which columns are of any use.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fewbits.arrays import Floats
from fewbits.search.scorecard.rebin import Candidates
from fewbits.search.scorecard.rows import Odds, Rows

_SWEEPS = 6
_VARIANCES = np.geomspace(1e-2, 30, 20)  # of a column's log-odds, all equally likely beforehand
_LONGEST_STEP = 1.5
_LABEL_SHARE = 0.3  # keeps the sharp steps that smoothing blurs
_FEW_EVENTS = 200  # with more, the evidence asked of a column grows
_COPY = 0.98  # the correlation of two columns' scores beyond which one is enough
_COMPARED_ROWS = 20_000


class Smooth(NamedTuple):
    """The rows with their labels softened, and the columns that there is evidence for."""

    rows: Rows
    useful: list[int]


def smooth_model(columns: Sequence[Candidates], rows: Rows) -> Smooth:
    """Backfit the columns, less those with too little evidence both alone and with the others."""
    odds = Odds(rows, rows.log_odds())
    needed = np.log(max(rows.rarer() / _FEW_EVENTS, 1))
    alone = [_posterior(c, *odds.histogram(j, len(c.weights)))[1] for j, c in enumerate(columns)]
    useful = list(range(len(columns)))
    for sweep in range(_SWEEPS):
        weak = (
            _copies(odds, sorted(useful, key=lambda j: -round(alone[j], 6))) if sweep == 3 else []
        )
        for j in useful.copy():
            before = odds.scores.get(j, np.zeros(len(columns[j].weights)))
            scores, evidence = _posterior(columns[j], *odds.histogram(j, len(before)))
            # Short first steps let correlated columns share what the first would take alone.
            step = (scores - before) * min((sweep + 1) / 3, 1)
            odds.set(j, before + step.clip(-_LONGEST_STEP, _LONGEST_STEP))
            useless = j in weak or (sweep > 0 and max(evidence, alone[j]) < needed)
            if useless and not columns[j].required:
                odds.set(j, None)
                useful.remove(j)
        odds.recentre()
    odds.recentre()
    softened = _LABEL_SHARE * rows.events + (1 - _LABEL_SHARE) * odds.chances()
    return Smooth(rows._replace(events=softened), useful)


def _copies(odds: Odds, ranked: list[int]) -> list[int]:
    """The columns whose scores only repeat those of one earlier in `ranked`."""
    if len(ranked) < 2:
        return []
    some = slice(None, None, len(odds.rows.events) // _COMPARED_ROWS + 1)
    scores = np.array([odds.scores[j].take(odds.rows.cells[j][some]) for j in ranked])
    covariance = np.cov(scores, aweights=odds.rows.weights[some], bias=True)
    spreads = np.sqrt(covariance.diagonal())
    alike = np.tril(covariance > _COPY * np.outer(spreads, spreads), -1)
    return [j for j, repeats in zip(ranked, alike.any(axis=1), strict=True) if repeats]


def _posterior(column: Candidates, pulls: Floats, curvatures: Floats) -> tuple[Floats, float]:
    """The mean of each cell's score, and the log Bayes factor against no effect."""
    count = column.ordinary
    pulls = pulls - curvatures * pulls.sum() / curvatures.sum()
    block, size = pulls[:count].sum(), curvatures[:count].sum() + 1e-12
    # The ordinary cells as one, the special ones and missing are like so many categories.
    held = column.weights[count:].any(axis=1)
    outer, evidence = np.zeros(len(pulls) - count + 1), -np.inf
    if held.any():
        outer, evidence = _shrunk(
            np.append(block, pulls[count:]), np.append(size, curvatures[count:]), None
        )
    scores = np.concatenate([np.full(count, outer[0]), outer[1:]])
    if count > 1:
        inner = pulls[:count] - curvatures[:count] * block / size
        own, within = _shrunk(
            inner, curvatures[:count], None if column.categorical else _walk(count)
        )
        scores[:count] += own
        evidence = max(evidence, within, evidence + within)
    return scores, evidence


def _shrunk(pulls: Floats, curvatures: Floats, covariance: Floats | None) -> tuple[Floats, float]:
    """The posterior mean and the evidence, with a flat prior on the mean of all the scores."""
    roots = np.sqrt(curvatures)
    axes, spreads = None, curvatures
    if covariance is not None:
        spreads, axes = np.linalg.eigh(roots[:, None] * covariance * roots)
    observed, constant = (v if axes is None else v @ axes for v in (pulls / roots, roots))
    precisions = 1 / (1 + _VARIANCES[:, None] * spreads.clip(0))
    weights = precisions @ constant**2
    residuals = observed - ((precisions @ (constant * observed)) / weights)[:, None] * constant
    misfit = (precisions * residuals**2 - np.log(precisions)).sum(axis=1)
    logs = (observed @ observed - misfit - np.log(weights / curvatures.sum())) / 2
    chances = np.exp(logs - logs.max())
    noise = chances @ (precisions * residuals) / chances.sum()
    scores = (pulls / roots - (noise if axes is None else axes @ noise)) / roots
    return scores, float(logs.max() + np.log(chances.mean()))


def _walk(count: int) -> Floats:
    places = np.linspace(-1, 1, count)
    return np.asarray(np.outer(places, places) + 1 - np.abs(places[:, None] - places) / 2)
