"""What a design pays for its complexity, which keeps it from spending bits on noise."""

from typing import NamedTuple

import numpy as np

from fewbits.arrays import Floats
from fewbits.search.joint.sample import Sample

_MANY_CUTS = 40  # more candidates than this are so alike that they add no more luck
_ONE_CUT_SHARE = 0.35


class Prices(NamedTuple):
    """In units of χ², where the best of many cuts in a useless column gains about five."""

    level: float
    extra_cut: float  # for a level that is a union of intervals
    category: float  # for each class rate that was used to put a column's categories in order
    rebate: float = 0.0  # on each bit, since a weak bit is better than none
    noise: float = 3.0  # how large a gain may be luck, for centring cuts

    def by_column(self, sample: Sample, unit: float) -> Floats:
        """The table that `scan` takes, where a χ² of one is worth `unit`."""
        cuts = np.clip(sample.columns.sizes - 2, 1, _MANY_CUTS)
        luck = _ONE_CUT_SHARE + (1 - _ONE_CUT_SHARE) * np.log(cuts) / np.log(_MANY_CUTS)
        table = np.tile([self.level, self.extra_cut, self.rebate, self.noise, 0.0], (len(cuts), 1))
        table[:, 0] *= luck
        table[:, 2] *= luck
        table[:, 4] = self.category * np.maximum(sample.freedom - 1, 0)
        return np.asarray(table * unit)
