"""Slow, plain ways to get what `design` computes, sharing none of its code."""

from functools import reduce
from itertools import product

import numpy as np
from scipy.optimize import minimize


def channel(bits, flip=0.0, dropout=0.0):
    """P(received | sent) as a Kronecker product, with a lost message last."""
    garbled = reduce(np.kron, [np.array([[1 - flip, flip], [flip, 1 - flip]])] * bits, np.eye(1))
    return np.column_stack([(1 - dropout) * garbled, np.full(2**bits, dropout)])


def table(outputs):
    """Each class's mass of every pattern of codes."""
    return [reduce(np.multiply.outer, [one[k] for one in outputs]).ravel() for k in (0, 1)]


def least_error(outputs, prior=0.5):
    negative, positive = table(outputs)
    return np.minimum((1 - prior) * negative, prior * positive).sum()


def cut_masses(pair, cuts):
    return np.array([np.diff(law.cdf([-np.inf, *np.sort(cuts), np.inf])) for law in pair])


def every_output(negative, positive, levels, flip=0.0, dropout=0.0):
    """What is received under every map from readings to words, monotone or not."""
    matrix = channel((levels - 1).bit_length(), flip, dropout)
    maps = product(range(len(matrix) if flip else levels), repeat=len(negative))
    masses = np.array([negative, positive])
    return [masses @ matrix[list(words)] for words in maps if len(set(words)) <= levels]


def multistart(function, size, starts, centre=0.0):
    random = np.random.default_rng(0)
    options = {"xatol": 1e-6, "fatol": 1e-11, "maxfev": 1500}
    origins = centre + random.normal(size=(starts, size))
    return min(minimize(function, x, method="Nelder-Mead", options=options).fun for x in origins)


def enumerated_rates(model, flip=0.0, dropout=0.0):
    """False alarms and detection, from `fuse` on every pattern that can be received."""
    outputs, words = [], []
    for sensor in model.sensors:
        sent = np.array(sensor.masses).T
        sent /= sent.sum(axis=1, keepdims=True)
        outputs.append(sent @ channel(sensor.bits, flip, dropout)[: sensor.levels])
        words.append([*range(2**sensor.bits), -1])
    alarms = model.fuse(np.array(list(product(*words)))) == 1
    return [masses[alarms].sum() for masses in table(outputs)]


def draw(law, rows, random):
    if hasattr(law, "sample"):
        return law.sample(rows, rng=random)
    if hasattr(law, "rvs"):
        return law.rvs(size=rows, random_state=random)
    return random.choice(len(law), rows, p=law)


def assert_simulation_agrees(d, negative, positive, rows=40_000, flip=0.0, dropout=0.0):
    """Send drawn readings through the model and a simulated link. Laws are listed by sensor."""
    random = np.random.default_rng(0)
    for laws, stated in ((negative, d.false_alarm), (positive, d.detection)):
        readings = np.column_stack([draw(law, rows, random) for law in laws])
        if flip or dropout:
            codes = d.model.transform(readings)
            for bit in range(d.model.sensors[0].bits):
                codes ^= (random.random(codes.shape) < flip) << bit
            alarms = d.model.fuse(np.where(random.random(codes.shape) < dropout, -1, codes))
        else:
            alarms = d.model.predict(readings)
        assert abs(alarms.mean() - stated) <= 4.5 * np.sqrt(stated * (1 - stated) / rows) + 1e-12
