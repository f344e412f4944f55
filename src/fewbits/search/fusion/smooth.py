"""A smooth additive model of the unquantized columns, whose opinion takes the noise out of labels.

Cuts that are fitted to the labels of a small sample chase its luck. Fitted to this model's
probabilities, they follow each column's trend, and a weak column can be used without harm.
"""

import math
from weakref import WeakKeyDictionary

import numpy as np

from fewbits.arrays import Flags, Floats, Ints
from fewbits.search.fusion.logistic import group_sums, logistic_terms, prior_scores, probabilities
from fewbits.search.jit import kernel
from fewbits.search.joint.sample import Sample
from fewbits.search.joint.scan import Columns

_STEPS = 32
_SWEEPS = 8
# How far the log-odds may wander across a column. Each is weighed by its evidence.
_VARIANCES = np.append(1e-4, 4.0 ** np.arange(-3, 4))
_PRIOR = np.log(np.append(2.0, np.ones(7)))
_SHARE = 0.6  # of each label that gives way to the model's opinion
_KNOWN: WeakKeyDictionary[Sample, Floats] = WeakKeyDictionary()


def smoothed_masses(sample: Sample) -> Floats:
    """The sample's masses, blended with the model's probabilities."""
    if sample not in _KNOWN:
        _KNOWN[sample] = _SHARE * _opinion(sample) + (1 - _SHARE) * sample.masses
    return _KNOWN[sample]


def _opinion(sample: Sample) -> Floats:
    scores = np.repeat(prior_scores(sample.prior)[:, None], sample.rows, axis=1)
    effects = np.zeros((len(sample.sizes), len(scores), _STEPS + 1))
    # Few columns share a set of curvatures, since one strong column changes them all.
    batches = np.array_split(np.arange(len(effects)), math.ceil(len(effects) / 6))
    for batch in (batches + [batch[::-1].copy() for batch in batches[::-1]]) * (_SWEEPS // 2):
        statistics = logistic_terms(scores, sample.masses)[1]
        _smooth(
            sample.columns,
            sample.freedom > 0,
            batch,
            effects,
            scores,
            statistics,
            _VARIANCES,
            _PRIOR,
        )
    # The model saw the classes weighted, which a row's own count must not inherit.
    factors = sample.factors[:, None]
    opinion = probabilities(scores) / factors
    opinion *= factors * (sample.weights / sample.factors[sample.labels]) / opinion.sum(axis=0)
    return opinion


@kernel
def _smooth(
    columns: Columns,
    unordered: Flags,
    batch: Ints,
    effects: Floats,
    scores: Floats,
    statistics: Floats,
    variances: Floats,
    prior: Floats,
) -> None:
    """Refit each column in the batch: a random walk along its order, or free category effects."""
    last = effects.shape[2] - 1
    for column in batch:
        size, ranks = columns.sizes[column], columns.ranks[column]
        step_of, places = np.empty(size, np.uint16), np.zeros(last + 1)
        count = 0
        for i in range(size - 1):
            place = columns.centres[column, i]
            if i == 0 or size <= last or int(place * last) != int(places[count - 1] * last):
                places[count] = place
                count += 1
            step_of[i] = count - 1
        step_of[size - 1] = last
        for k in range(len(scores)):
            effect, sums = effects[column, k], group_sums(ranks, step_of, statistics[k], last + 1)
            for step in range(last + 1):
                sums[step, 0] += sums[step, 1] * effect[step]
            change = _posterior_mean(sums, places[:count], unordered[column], variances, prior)
            for step in range(last + 1):
                change[step] = min(max(change[step] - effect[step], -2.0), 2.0)
                effect[step] += change[step]
            for row in range(len(ranks)):
                step_change = change[step_of[ranks[row]]]
                scores[k, row] += step_change
                statistics[k, row, 0] -= statistics[k, row, 1] * step_change


@kernel
def _posterior_mean(
    sums: Floats, places: Floats, unordered: bool, variances: Floats, prior: Floats
) -> Floats:
    """The effect of each step, and last of missing, from its (gradient, curvature) sums."""
    count, best = len(places), -np.inf
    means, evidence = np.zeros((len(variances), len(sums))), prior.copy()
    pivots, links = np.empty(count), np.zeros(count + 1)
    for v in range(len(variances)):
        # The prior's precision is tridiagonal: a pull to zero, and a link between neighbours.
        mean = means[v]
        pull = 4 / variances[v] if unordered else 0.01 / count
        carried = pushed = 0.0
        alone = 0.0
        for i in range(count):
            links[i + 1] = 0.0
            if i + 1 < count and not unordered:
                links[i + 1] = 1 / (variances[v] * (places[i + 1] - places[i]))
            own, own_alone = sums[i, 1] + pull + carried, pull + alone
            pivots[i] = own + links[i + 1]
            mean[i] = sums[i, 0] + pushed
            evidence[v] += (
                mean[i] ** 2 / pivots[i] - math.log(pivots[i] / (own_alone + links[i + 1]))
            ) / 2
            carried, pushed = links[i + 1] * own / pivots[i], links[i + 1] * mean[i] / pivots[i]
            alone = links[i + 1] * own_alone / (own_alone + links[i + 1])
        for i in range(count - 1, -1, -1):
            mean[i] = (mean[i] + (links[i + 1] * mean[i + 1] if i + 1 < count else 0.0)) / pivots[i]
        best = max(best, evidence[v])
    average, total = np.zeros(len(sums)), 0.0
    for v in range(len(variances)):
        weight = math.exp(evidence[v] - best)
        total += weight
        for i in range(count):
            average[i] += weight * means[v, i]
    for i in range(count):
        average[i] /= total
    average[-1] = sums[-1, 0] / (sums[-1, 1] + 1)
    return average
