"""Rows that are not independent, whose truth is known."""

import numpy as np
from scipy.signal import lfilter


def slow(rng, shape, likeness=0.999):
    """Standard normal columns, each row of which has this correlation with the one before."""
    steps = rng.normal(size=shape)
    steps[1:] *= np.sqrt(1 - likeness**2)
    return lfilter([1], [1, -likeness], steps, axis=0)


def lasting(rng, rows, dwell):
    """A class that changes once in so many rows."""
    return np.cumsum(rng.random(rows) < 1 / dwell) % 2


def drifting(rows, seed=0, dwell=300, useless=6):
    """Three noisy sensors that see the class, with a least error of 14%, and some that wander."""
    rng = np.random.default_rng(seed)
    y = lasting(rng, rows, dwell)
    seen = np.outer(y, [1.6, 1.2, 0.8]) + rng.normal(size=(rows, 3))
    return np.column_stack([seen, slow(rng, (rows, useless))]), y


def sluggish(rows, seed, likeness):
    """Two sensors that see the class, through noise that lasts."""
    rng = np.random.default_rng(seed)
    y = lasting(rng, rows, 60)
    return np.outer(y, [1.5, 1.0]) + slow(rng, (rows, 2), likeness), y


def customers(count, each, seed=0):
    """A column of the row, one of its customer, and six more of the customer that are noise."""
    rng = np.random.default_rng(seed)
    groups, traits = np.arange(count).repeat(each), rng.normal(size=(count, 7))
    own, habit = rng.normal(size=len(groups)), 1.5 * traits[:, 0] + 2 * rng.normal(size=count)
    y = habit[groups] + own + rng.logistic(size=len(groups)) / 2 > 0.5
    return np.column_stack([own, traits[groups]]), y.astype(int), groups
