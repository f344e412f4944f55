"""Soften a scorecard's labels by the smooth model, and find the columns that are of any use."""

from collections.abc import Sequence

import numpy as np

from fewbits.search.fusion.backfit import Backfit
from fewbits.search.fusion.logistic import probabilities
from fewbits.search.fusion.smooth import SWEEPS, Smoother
from fewbits.search.scorecard.rebin import Candidates, CardRows
from fewbits.search.settings import Settings

_COMPARED_ROWS = 20_000


def screened(
    columns: Sequence[Candidates], rows: CardRows, settings: Settings
) -> tuple[CardRows, list[int]]:
    """Backfit the columns, less those with too little evidence both alone and with the others."""
    fit = rows.backfit(columns)
    places = [np.linspace(0, 1, c.ordinary) * (np.nan if c.categorical else 1) for c in columns]
    inflation, useful = np.array([c.inflation for c in columns]), list(range(len(columns)))
    smoother = Smoother(fit, places, inflation, settings)
    needed = np.log(np.maximum(rows.rarer / inflation / settings.few_events, 1))
    alone = [*map(smoother.evidence, useful)]
    for sweep in range(SWEEPS):
        ranked = sorted(useful, key=lambda j: -round(alone[j], 6))
        copies = _copies(fit, ranked, settings) if sweep == SWEEPS // 2 else []
        for j in useful.copy():
            evidence = max(smoother.refit(j, sweep), alone[j])
            if (j in copies or (sweep and evidence < needed[j])) and not columns[j].required:
                fit.set(
                    j, None, np.average(fit.effects[j][0], weights=columns[j].weights.sum(axis=1))
                )
                useful.remove(j)
    kept, opinion = settings.card_label_share, probabilities(fit.scores) * rows.masses.sum(axis=0)
    opinion *= (rows.masses.sum(axis=1) / opinion.sum(axis=1))[:, None]
    return rows._replace(masses=kept * rows.masses + (1 - kept) * opinion), useful


def _copies(fit: Backfit, ranked: list[int], settings: Settings) -> list[int]:
    """The columns whose scores only repeat those of one earlier in `ranked`."""
    if len(ranked) < 2:
        return []
    some = slice(None, None, fit.masses.shape[1] // _COMPARED_ROWS + 1)
    scores = np.array([fit.effects[j][0].take(fit.cells[j][some]) for j in ranked])
    covariance = np.cov(scores, aweights=fit.masses[:, some].sum(axis=0), bias=True)
    spreads = np.sqrt(covariance.diagonal())
    alike = np.tril(covariance > settings.copy_correlation * np.outer(spreads, spreads), -1)
    return [j for j, repeats in zip(ranked, alike.any(axis=1), strict=True) if repeats]
