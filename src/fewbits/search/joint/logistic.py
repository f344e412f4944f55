"""The logistic loss, which the searches use to find structure, and its derivatives.

Scores have shape (channels, rows). Two classes need one channel, the log-odds; more have one each.
"""

import numpy as np

from fewbits.arrays import Floats


def channels_for(classes: int) -> int:
    return 1 if classes == 2 else classes


def prior_scores(prior: Floats) -> Floats:
    logs = np.log(np.maximum(prior, 1e-12))
    return np.asarray(logs[1:] - logs[0] if len(prior) == 2 else logs)


def probabilities(scores: Floats) -> Floats:
    """Shape (classes, rows)."""
    if len(scores) == 1:
        odds = np.exp(np.clip(scores, -40, 40))
        return np.concatenate([1 / (1 + odds), odds / (1 + odds)])
    odds = np.exp(np.maximum(scores - scores.max(axis=0), -40))
    return np.asarray(odds / odds.sum(axis=0))


def log_loss(chances: Floats, masses: Floats) -> float:
    """The summed loss of rows that hold `masses[class, row]`."""
    return -float(np.einsum("kr,kr->", masses, np.log(chances)))


def newton_statistics(chances: Floats, masses: Floats) -> Floats:
    """Minus the gradient, and the curvature: shape (channels, rows, 2)."""
    first = len(chances) - channels_for(len(chances))
    expected = chances[first:] * masses.sum(axis=0)
    statistics = np.empty((*expected.shape, 2))
    statistics[..., 0] = masses[first:] - expected
    # Stepping every class at once can overshoot twofold, which doubled curvature prevents.
    statistics[..., 1] = expected * (chances[:1] if first else 2 * (1 - chances))
    return statistics
