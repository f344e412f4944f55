"""The smoother's tridiagonal posterior, and a fixed rule's costs, against plain algebra."""

import numpy as np
import pytest

from fewbits.search.fusion.centre import Centre
from fewbits.search.fusion.logistic import probabilities
from fewbits.search.fusion.rules import Tuning, fit_rule
from fewbits.search.fusion.smooth import _FLAT, _posterior
from fewbits.search.link import Link
from fewbits.search.patterns import Patterns, all_codes
from fewbits.search.settings import Settings


@pytest.mark.parametrize("ordered", [True, False])
def test_the_posterior_is_that_of_the_normal_prior(ordered):
    rng, variances = np.random.default_rng(0), np.array([0.05, 1.0, 9.0])
    places, curvatures = np.sort(rng.random(9)), rng.uniform(1, 30, 9)
    pulls = curvatures * (places + 0.2 * rng.normal(size=9))
    centred = pulls - curvatures * pulls.sum() / curvatures.sum()

    def fitted(covariance):
        spread = np.eye(9) + covariance * curvatures
        mean = np.linalg.solve(spread, covariance @ centred)
        return mean, (centred @ mean - np.linalg.slogdet(spread)[1]) / 2

    def prior(variance):
        if not ordered:
            return variance * np.eye(9) + 1 / _FLAT
        steps = np.diff(np.eye(9), axis=0) / np.sqrt(2 * variance * np.diff(places))[:, None]
        walk = np.linalg.inv(steps.T @ steps + _FLAT / 9 * np.eye(9))
        return walk + variance * np.outer(2 * places - 1, 2 * places - 1)

    means, logs = zip(*(fitted(prior(variance)) for variance in variances), strict=True)
    odds = np.exp(logs - fitted(np.full((9, 9), 1 / _FLAT))[1])
    mean, evidence = _posterior(
        pulls, curvatures, places * (1 if ordered else np.nan), variances, 0.2
    )
    assert evidence == pytest.approx(np.log(odds.mean()))
    assert mean == pytest.approx(0.8 / 3 * odds @ means / (0.2 + 0.8 * odds.mean()))


@pytest.mark.parametrize("matrices", [{}, {1: Link(0.1).channel(2)[:, :4]}])
@pytest.mark.parametrize("tabulated", [True, False])
def test_the_centre_gives_each_code_its_expected_loss(matrices, tabulated):
    rng, levels = np.random.default_rng(0), (3, 4, 2)
    codes, labels = all_codes(levels), rng.integers(3, size=24)
    rule = fit_rule(
        Patterns(codes, levels, 50 * rng.random((3, 24))), Tuning(1.0, 4, 3), Settings()
    )
    centre = Centre(rule, matrices, lambda scores: -np.log(probabilities(scores)), 1e6)
    centre.expected = centre.expected if tabulated else None
    options = np.arange(4, dtype=np.uint8)[:, None].repeat(24, axis=1)
    arriving = [
        -np.log(probabilities(rule(np.where([0, 1, 0], code, codes).astype(np.uint8))))[
            labels, range(24)
        ]
        for code in range(4)
    ]
    found = centre.judge(codes.T.copy(), labels)(1, np.arange(24), options)
    assert found == pytest.approx(matrices.get(1, np.eye(4)) @ arriving)
