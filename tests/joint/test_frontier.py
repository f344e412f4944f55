"""Held-out error against bits."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import norm

import fewbits
from fewbits.cli import main


@pytest.fixture(scope="module")
def voters():
    """Three equal sensors, whose least errors are known, and two useless ones."""
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=9000)
    X = rng.normal(size=(9000, 5)) + np.outer(2 * y - 1, [1, 1, 1, 0, 0])
    return pl.DataFrame(X, schema=["a", "b", "c", "$dud_", "noise"]), y


def test_errors_are_those_of_the_best_designs(voters):
    found = fewbits.frontier(*voters, bits=[3, 1, 2, 12], levels=2)
    assert [point.bits for point in found.points] == [1, 2, 3, 12]
    for point, least in zip(
        found.points, [norm.cdf(-1), 0.111955, 0.067527, 0.067527], strict=True
    ):
        assert point.error == pytest.approx(least, abs=3 * point.spread)
        assert 0 < point.spread < 0.01
    assert found.points[2].sensors == {"a": 1, "b": 1, "c": 1}
    assert (found.smallest(), found.smallest(0.07), found.smallest(0.5)) == (3, 2, 1)
    assert found.table()["spent"].to_list()[:3] == [1, 2, 3]


def test_a_noisy_link_is_part_of_the_error(voters):
    X, y = voters[0][:1500], voters[1][:1500]
    (point,) = fewbits.frontier(X, y, bits=[1], flip=0.1).points
    assert point.error == pytest.approx(0.1 + 0.8 * norm.cdf(-1), abs=0.03)


def test_the_command_prints_and_draws(voters, tmp_path, capsys):
    voters[0].with_columns(y=voters[1])[:2000].write_csv(tmp_path / "data.csv")
    command = ["frontier", str(tmp_path / "data.csv"), "--target", "y", "--bits"]
    assert main([*command, "1,3", "--plot", str(tmp_path / "plot.png")]) == 0
    assert "of the best is 3 bits" in capsys.readouterr().out
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
    assert main([*command, "1-3"]) == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"bits": []}, "at least one budget"),
        ({"bits": [0]}, "bits"),
        ({"tolerance": -1}, "tolerance"),
    ],
)
def test_bad_arguments_are_named(voters, options, cause):
    with pytest.raises(ValueError, match=cause):
        fewbits.frontier(*voters, **options)


def test_too_few_rows_are_refused(voters):
    with pytest.raises(ValueError, match="too few"):
        fewbits.frontier(voters[0][:12], voters[1][:12])
