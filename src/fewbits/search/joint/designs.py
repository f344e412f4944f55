"""Two ways to spend a budget: for an additive fusion rule, or for one that sees interactions.

Each returns a frugal design, which buys only the bits that the sample clearly supports, and then
a generous one. Which is better depends on the data, so held-out rows decide.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from fewbits.search.joint.additive import AdditiveState
from fewbits.search.joint.budget import Budget, bits_spent
from fewbits.search.joint.levels import BRIER, SOFT_ERROR, Criterion
from fewbits.search.joint.local import LocalSearch, Prices
from fewbits.search.joint.pairs import best_pair
from fewbits.search.joint.rules import MAX_TABLE_BITS
from fewbits.search.joint.sample import Maps, Sample
from fewbits.search.joint.table import TableState
from fewbits.search.joint.tune import T

DENSE_BITS = T("dense",8)  # the largest table that is searched thoroughly

_FRUGAL = Prices(T("fpl",11.), T("fpc",14.), T("fpcat",1.), 0.)
_GENEROUS = Prices(T("pl",5.), T("pc",10.), T("pcat",.6), T("reb",2.))
_TABLE = Prices(T("tpl",5.), T("tpc",10.), T("tpcat",.6), T("treb",2.))


class Brief(NamedTuple):
    """What a search is asked for."""

    budget: Budget
    seeks_error: bool
    kicks: int = 0


Family: TypeAlias = Callable[[Sample, Brief], tuple[Maps, Maps]]


def additive_designs(sample: Sample, brief: Brief) -> tuple[Maps, Maps]:
    budget = brief.budget
    search = LocalSearch(budget, shortlist=T("ashort",6))

    def settled(state: AdditiveState) -> AdditiveState:
        state = search.grow(state)
        if not budget.is_shared or bits_spent(state.maps) > 2 * MAX_TABLE_BITS:
            return search.polish(state, rounds=2)
        rng = np.random.default_rng(sample.seed)
        return search.explore(search.descend(state), brief.kicks // 3, rng)

    frugal = search.polish(search.grow(AdditiveState(sample, _FRUGAL)), rounds=1)
    generous = settled(frugal.with_prices(_GENEROUS)).centred(T("aheat",3.)).maps
    if bits_spent(frugal.maps) == budget.total:
        return generous, generous
    return frugal.centred(T("aheat",3.)).maps, generous


def table_designs(sample: Sample, brief: Brief) -> tuple[Maps, Maps]:
    budget, rng = brief.budget, np.random.default_rng(sample.seed)
    search = LocalSearch(budget.capped(DENSE_BITS), shortlist=T("tshort",12))
    state = _dense_table(sample, search)
    if budget.total > DENSE_BITS:
        state = search.explore(state, brief.kicks // 3, rng)
    else:
        state = search.explore(state, brief.kicks, rng)
        if brief.seeks_error and T("soft",1):
            sharper = search.descend(_estimated(sample, state.maps, SOFT_ERROR))
            state = search.explore(sharper, brief.kicks, rng)
    frugal = state.centred(T("theat",3.)).maps
    if bits_spent(frugal) == budget.total:
        return frugal, frugal
    return frugal, _widened(sample, state.maps, search, budget)


def priced_table(sample: Sample, maps: Maps, criterion: Criterion, prices: Prices) -> TableState:
    """A table's state, with prices turned from units of χ² into those of its criterion."""
    squared_error = TableState(sample, maps, Criterion.of(BRIER, sample.prior, 2.0), prices).cost
    unit = squared_error / sample.totals.sum()
    return TableState(sample, maps, criterion, prices._replace(unit=prices.unit * unit))


def _estimated(
    sample: Sample, maps: Maps, kind: int = BRIER, optimism: float = T("opt",2.), prices: Prices = _TABLE
) -> TableState:
    return priced_table(sample, maps, Criterion.of(kind, sample.prior * T("alpha",1.), optimism), prices)


def _dense_table(sample: Sample, search: LocalSearch) -> TableState:
    """The better of a greedy start and a start from the strongest pair of columns."""

    def grown(maps: Maps) -> Maps:
        start = search.polish(_estimated(sample, maps), rounds=1)
        maps = search.grow(start, wide=len(sample.sizes) <= 24).maps
        return search.descend(_estimated(sample, maps)).maps

    state = _estimated(sample, grown({}))
    usable = [j for j, levels in enumerate(search.budget.levels) if levels > 1]
    pair = best_pair(sample, usable, state.maps) if search.budget.total > 1 else {}
    return rival if pair and (rival := state.with_maps(grown(pair))).beats(state) else state


def _widened(sample: Sample, maps: Maps, search: LocalSearch, budget: Budget) -> Maps:
    """Go on past the point where a table is too sparse to use, for a sum of tables to fuse."""
    search.budget = budget.capped(MAX_TABLE_BITS)
    prices = _TABLE._replace(level=T("pl2",0.), rebate=0.0)
    state = search.trade(search.grow(_estimated(sample, maps, optimism=T("opt2",0.), prices=prices)), T("rounds2",1))
    maps = search.polish(state, 64, rounds=1).centred(T("theat2",3.), 128).maps
    if bits_spent(maps) == budget.total:
        return maps
    rest = LocalSearch(budget, shortlist=6, kept=set(maps))
    return rest.polish(rest.grow(AdditiveState(sample, _GENEROUS).with_maps(maps)), rounds=2).maps
