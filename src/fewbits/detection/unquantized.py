"""The evidence of a fusion centre that sees every reading itself."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy import fft

from fewbits.arrays import Floats
from fewbits.detection.evidence import NOTHING, RatioLaw, log_ratio
from fewbits.detection.readings import SlicedReading
from fewbits.detection.scores import MOST_SUMS, split_onto

_POINTS = 2**18
_REACH = 128.0  # ratios further from zero than this have no bearing on any rate


def unquantized(readings: Sequence[SlicedReading]) -> RatioLaw:
    """The sum of all the readings' ratios: listed if few, and otherwise by Fourier transform."""
    finest = {reading: reading.finest_masses() for reading in set(readings)}
    total = NOTHING
    for reading in readings:
        masses = finest[reading]
        if total is not NOTHING and len(total.llr) * masses.shape[1] > MOST_SUMS:
            return _transformed([(finest[r], n) for r, n in Counter(readings).items()])
        total = RatioLaw.merging(*total.crossed(log_ratio(masses), masses))
    return total


def _transformed(parts: list[tuple[Floats, int]]) -> RatioLaw:
    """Convolve √(P₊P₋), which peaks where mistakes are made, so small rates keep their digits."""
    # The sum of weak sensors stays near zero, and needs a finer lattice to be resolved.
    spread = np.sqrt(sum(copies * _second_moment(masses) for masses, copies in parts))
    step = 2 * float(np.clip(64 * spread, 1e-6, _REACH)) / _POINTS
    spectrum = np.ones(_POINTS // 2 + 1, dtype=np.complex128)
    for masses, copies in parts:
        llr, split = split_onto(masses, step)
        near = np.abs(llr) < step * _POINTS / 2
        points = np.rint(llr[near] / step).astype(np.intp) % _POINTS
        weights = np.sqrt(split[0, near]) * np.sqrt(split[1, near])
        spectrum *= fft.rfft(np.bincount(points, weights, _POINTS)) ** copies
    weights = fft.fftshift(fft.irfft(spectrum))
    weights[weights < 1e-14 * weights.max()] = 0.0  # the transform's rounding
    llr = np.arange(-_POINTS // 2, _POINTS // 2, dtype=np.float64) * step
    masses = weights * np.exp(np.outer([-0.5, 0.5], llr))
    # What is left of each class lies so far to its own side that it is as good as conclusive.
    left = np.diag(np.maximum(1 - masses.sum(axis=1), 0.0))
    total = RatioLaw.merging(np.append(llr, [-np.inf, np.inf]), np.hstack([masses, left]))
    return RatioLaw(total.llr, total.masses, exact=False)


def _second_moment(masses: Floats) -> float:
    mixed = masses[:, (masses > 0).all(axis=0)]
    return float(mixed.max(axis=0) @ log_ratio(mixed) ** 2)
