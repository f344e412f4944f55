"""The best bins of one column, from the class weights of its distinct values.

Every search reads `sums`, of shape (values + 1, classes): row i holds each class's weight among
the first i values, in units of one row. A position is a row of `sums`, and a binning is its
`edges`: rising positions from the first to the last.
"""

from fewbits.search.column.categories import best_groups, pooled
from fewbits.search.column.limits import Limits
from fewbits.search.column.ordered import Binning, best_bins
from fewbits.search.column.runs import Runs, running_sums, tally
from fewbits.search.column.trends import TRENDS, follows, trend_of

__all__ = [
    "TRENDS",
    "Binning",
    "Limits",
    "Runs",
    "best_bins",
    "best_groups",
    "follows",
    "pooled",
    "running_sums",
    "tally",
    "trend_of",
]
