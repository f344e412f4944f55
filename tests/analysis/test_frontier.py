"""Held-out error against bits."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import norm

import fewbits
from fewbits import JointClassifier
from fewbits.cli import main


@pytest.fixture(scope="module")
def voters():
    """Three equal sensors, whose least errors are known, and two useless ones."""
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=9000)
    X = rng.normal(size=(9000, 5)) + np.outer(2 * y - 1, [1, 1, 1, 0, 0])
    return pl.DataFrame(X, schema=["a", "b", "c", "$dud_", "noise"]), y


@pytest.mark.slow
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


@pytest.mark.slow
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


def test_a_class_too_rare_to_weigh_is_named():
    X, y = np.random.default_rng(0).normal(size=(100_000, 2)), np.arange(100_000) < 5
    with pytest.raises(ValueError, match=r"class True has 5$"):
        fewbits.frontier(X, y, class_weight="balanced")


@pytest.mark.slow
def test_noise_is_no_better_than_guessing():
    y, errors = np.arange(200) % 2, []
    for rng in map(np.random.default_rng, range(20)):
        errors += [p.error for p in fewbits.frontier(rng.normal(size=(200, 30)), y, [4]).points]
    assert np.mean(errors) == pytest.approx(0.5, abs=0.02)


@pytest.mark.slow
def test_copies_of_a_row_are_not_tested_on_each_other():
    X, y = np.random.default_rng(0).normal(size=(150, 8)), np.arange(150) % 2
    (point,) = fewbits.frontier(X.repeat(10, axis=0), y.repeat(10), [8], fusion="table").points
    assert point.error > 0.38
    assert point.spread > 0.03


@pytest.mark.slow
def test_the_sensors_are_those_that_fit_buys():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=1500)
    X = (
        rng.normal(size=(1500, 8)) + 0.8 * y[:, None]
    )  # near ties, which any other search breaks otherwise
    found = fewbits.frontier(X, y, [2, 4])
    for point in found.points:
        bought = JointClassifier(point.bits).fit(X, y).bits_
        assert point.sensors == {name: bits for name, bits in bought.items() if bits}
    assert repr(fewbits.frontier(X, y, [2, 4], flip=0.0)) == repr(found)


@pytest.mark.slow
def test_a_rare_event_is_ranked_by_detection_or_else_remarked_on():
    rng = np.random.default_rng(0)
    y = rng.random(23_000) < 0.01
    X = rng.normal(size=(len(y), 4)) + 1.1 * y[:, None]
    found = fewbits.frontier(X, y, [1, 8], false_alarm=0.01)
    assert found.smallest() == 8
    assert found.table()["detection"][1] > found.table()["detection"][0] + 0.1
    assert "held-out detection" in repr(found)
    assert "held-out detection" in found.plot().axes[0].get_ylabel()
    assert "never finds class True" in repr(fewbits.frontier(X, y, [1], loss="logistic"))


@pytest.mark.slow
def test_the_command_takes_a_false_alarm_rate(voters, fewbits):
    voters[0].with_columns(y=voters[1])[:1500].write_csv("data.csv")
    done = fewbits("frontier data.csv --target y --bits 1 --false-alarm 0.1")
    assert "held-out detection" in done.out
