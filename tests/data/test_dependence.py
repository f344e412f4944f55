"""Blocks, and what dependent rows are worth, against closed forms."""

from dataclasses import replace

import numpy as np
import pytest
from simulated_logs import lasting, slow

from fewbits.data.checking import check_training
from fewbits.data.dependence import blocks_of, column_inflations, held_blocks, inflation, unthinned

ROWS = 200_000


def rows_of(y, groups=None):
    rows = check_training(np.zeros((len(y), 1)), y, None, None, groups)
    return rows.seen(replace(rows.view, is_ordered=groups is None))


@pytest.mark.parametrize("likeness", [0, 0.5, 0.95])
def test_the_mean_of_an_autoregression(likeness):
    series = slow(np.random.default_rng(0), ROWS, likeness)
    found = inflation(rows_of(np.arange(ROWS) % 2), series)
    assert found == pytest.approx((1 + likeness) / (1 - likeness), rel=0.1)


@pytest.mark.parametrize("shared", [0, 0.3, 1])
def test_the_mean_over_equal_groups(shared):
    rng = np.random.default_rng(0)
    groups = rng.permutation(ROWS) // 20
    series = shared**0.5 * rng.normal(size=ROWS)[groups] + (1 - shared) ** 0.5 * rng.normal(
        size=ROWS
    )
    found = inflation(rows_of(np.arange(ROWS) % 2, groups), series)
    assert found == pytest.approx(1 + 19 * shared, rel=0.05)


def test_a_column_is_inflated_only_by_what_the_class_leaves():
    rng = np.random.default_rng(0)
    y, both = lasting(rng, ROWS, 50), 0.98 * (1 - 2 / 50)
    columns = 3 * y + rng.normal(size=ROWS), slow(rng, ROWS, 0.98), np.ones(ROWS)
    expected = [1, (1 + both) / (1 - both), 1]
    assert column_inflations(rows_of(y), columns) == pytest.approx(expected, rel=0.1)


def test_a_sample_tells_the_inflation_of_all_the_rows():
    rng = np.random.default_rng(0)
    series = slow(rng, ROWS, 0.98)[rng.random(ROWS) < 0.1]
    found = inflation(rows_of(np.arange(len(series)) % 2), series)
    assert unthinned(found, 0.1) == pytest.approx(99, rel=0.2)


def test_groups_stay_whole_and_share_out_their_classes():
    groups = np.random.default_rng(0).permutation(600) // 20
    rows = rows_of(groups < 6, groups)
    folds, held = blocks_of(rows, 3, 0) % 3, held_blocks(rows, 0, 600, 3, 0)
    assert len({*zip(groups, folds, held, strict=True)}) == 30
    assert np.bincount(folds, groups < 6).tolist() == [40, 40, 40]
    assert 0 < held.sum() < 600


def test_a_class_that_comes_once_reaches_every_fold():
    y = (np.arange(1200) // 30 == 7).astype(int)
    assert np.bincount(blocks_of(rows_of(y), 3, 0) % 3, y).tolist() == [10, 10, 10]


@pytest.mark.parametrize("parts", [1, 4, 60])
def test_parts_of_a_log_hold_out_a_third_in_long_stretches(parts):
    part = rows_of(np.arange(1200 // parts) % 2)
    held = np.concatenate([held_blocks(part, i, 1200, 3, 0) for i in range(parts)])
    assert held.sum() == 400
    assert np.count_nonzero(np.diff(held)) <= max(parts, 12)
