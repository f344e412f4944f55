"""The result as a model, bad input, the plot and the command."""

import pickle
import shlex

import databases
import numpy as np
import pytest
from scipy import stats
from scipy.stats import norm

import fewbits
from fewbits import JointClassifier, design
from fewbits.cli import main
from fewbits.report.designs import plot_design

PAIR = norm(-1), norm(1)


@pytest.fixture(scope="module")
def d():
    return design(norm(), [norm(1), norm(0, 3)], prior=0.3, starts=2)


def test_the_model_saves_and_loads(d, tmp_path):
    d.model.save(tmp_path / "model.json")
    assert fewbits.load(tmp_path / "model.json") == d.model
    assert pickle.loads(pickle.dumps(d.model)) == d.model
    assert (d.model.kind, d.model.named, d.model.bits) == ("design", False, {"x0": 2, "x1": 2})


def test_the_model_exports(d):
    readings = np.random.default_rng(0).normal(size=(200, 2)) * 2
    found = databases.run("sqlite", d.model.to_sql("t"), {"x0": "REAL", "x1": "REAL"}, readings)
    assert found["prediction"].tolist() == d.model.predict(readings).tolist()


def test_the_design_pickles():
    d = design([0.5, 0.5], stats.binom(3, 0.5), sensors=2)
    assert pickle.loads(pickle.dumps(d)).rates == d.rates


def test_probabilities_are_the_posterior(d):
    readings = np.random.default_rng(0).normal(size=(50, 2)) * 2
    masses = [np.array(sensor.masses) / [0.7, 0.3] for sensor in d.model.sensors]
    first, second = d.model.transform(readings).T
    joint = masses[0][first] * masses[1][second] * [0.7, 0.3]
    assert d.model.predict_proba(readings) == pytest.approx(joint / joint.sum(axis=1)[:, None])


def test_the_roc_is_concave_and_holds_the_design(d):
    false_alarm, detection = d.roc
    assert (false_alarm[0], detection[0], false_alarm[-1], detection[-1]) == (0, 0, 1, 1)
    assert (np.diff(np.diff(detection) / np.diff(false_alarm)) < 0).all()
    assert np.interp(d.false_alarm, *d.roc) == pytest.approx(d.detection)
    assert (np.interp(false_alarm, *d.unquantized_roc) >= detection - 1e-9).all()


@pytest.mark.slow
def test_a_design_repeats(d):
    assert design(norm(), [norm(1), norm(0, 3)], prior=0.3, starts=2).model == d.model


@pytest.mark.slow
def test_like_sensors_may_be_given_one_by_one():
    listed = design([norm(-1) for _ in range(9)], [norm(1) for _ in range(9)], levels=2, starts=0)
    assert listed.model == design(*PAIR, sensors=9, levels=2, starts=0).model


def test_a_sensor_that_says_nothing_sends_nothing():
    d = design(norm(), [norm(), norm(1)], starts=0)
    assert d.model.bits == {"x0": 0, "x1": 2}
    assert d.error == pytest.approx(norm.cdf(-0.5))


@pytest.mark.slow
def test_a_fit_on_a_large_sample_comes_close():
    random = np.random.default_rng(0)
    y = random.integers(2, size=200_000)
    X = random.normal(size=(len(y), 2)) + (2 * y - 1)[:, None]
    fitted = JointClassifier(levels=2).fit(X, y)
    d = design(*PAIR, levels=2, sensors=2)
    y = random.integers(2, size=400_000)
    X = random.normal(size=(len(y), 2)) + (2 * y - 1)[:, None]
    assert (fitted.predict(X) != y).mean() == pytest.approx(d.error, abs=0.002)


@pytest.mark.parametrize(
    ("given", "error", "message"),
    [
        ({"negative": norm}, ValueError, "negative is not frozen"),
        ({"positive": [norm(), stats.poisson]}, ValueError, r"positive\[1\] is not frozen"),
        ({"negative": [0.5, 0.4]}, ValueError, "of negative must sum to one, not 0.9"),
        ({"negative": []}, ValueError, "of negative must sum to one"),
        ({"positive": [1.5, -0.5]}, ValueError, "positive holds -0.5"),
        ({"positive": [np.nan, 1]}, ValueError, "positive holds nan"),
        ({"positive": norm(0, -1)}, ValueError, "positive has parameters outside"),
        ({"positive": norm([0, 1])}, ValueError, "positive has arrays as parameters"),
        ({"positive": stats.poisson(1)}, ValueError, "both be continuous or both discrete"),
        ({"positive": stats.geom(1e-9)}, ValueError, "positive is spread over more than"),
        ({"positive": "norm"}, TypeError, "positive must be a SciPy distribution"),
        ({"positive": stats.multivariate_normal([0, 0])}, TypeError, "of one variable"),
        ({"positive": [norm(1)] * 2, "sensors": 3}, ValueError, "positive has 2 entries for 3"),
        ({"levels": 1}, ValueError, "levels must be a whole number from 2"),
        ({"levels": 2.5}, ValueError, "levels must be a whole number"),
        ({"levels": "4"}, TypeError, "levels must be a whole number"),
        ({"levels": 64, "flip": 0.1}, ValueError, "with flip, levels must be at most 32"),
        ({"sensors": 0}, ValueError, "sensors must be"),
        ({"sensors": 10**9}, ValueError, "sensors must be"),
        ({"prior": 1}, ValueError, "prior must be above 0 and below 1"),
        ({"prior": np.nan}, ValueError, "prior must be"),
        ({"false_alarm": 0}, ValueError, "false_alarm must be above 0"),
        ({"false_alarm": "1%"}, TypeError, "false_alarm must be a number"),
        ({"flip": 0.6}, ValueError, "flip is a bit error rate"),
        ({"flip": [0.1, 0.1], "sensors": 3}, ValueError, "flip has 2 rates for 3 sensors"),
        ({"dropout": 1.0}, ValueError, "dropout must be"),
        ({"dropout": {"x9": 0.1}}, ValueError, "dropout names 'x9'"),
        ({"loss": "hinj"}, ValueError, "hinj"),
        ({"loss": "logistic", "divergence": "kl"}, ValueError, "loss or divergence, not both"),
        ({"starts": -1}, ValueError, "starts must be"),
    ],
)
def test_bad_input_is_named(given, error, message):
    with pytest.raises(error, match=message):
        design(**{"negative": norm(), "positive": norm(1), **given})


@pytest.mark.parametrize("pair", [(norm(), norm(0, 2)), (stats.poisson(2), stats.poisson(5))])
def test_the_plot_shows_the_cuts_and_the_operating_point(pair):
    d = design(*pair)
    sensor, roc = plot_design(d).axes
    assert [line.get_xdata()[0] for line in sensor.lines[2:]] == d.cuts[0].tolist()
    assert sensor.get_xlim()[0] < d.cuts[0][0] < d.cuts[0][-1] < sensor.get_xlim()[1]
    assert [text.get_text() for text in sensor.texts] == list(map(str, d.codes[0]))
    assert roc.lines[-1].get_xydata().tolist() == [[d.false_alarm, d.detection]]


def test_the_command_saves_and_draws(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    line = "design --negative 0.8,0.2,0 --positive [1/3,1/3,1/3] --sensors 2 --levels 2"
    assert main(shlex.split(f"{line} -o m.json --plot m.png")) == 0
    assert "0.211111" in capsys.readouterr().out
    assert fewbits.load("m.json").bits == {"x0": 1, "x1": 1}
    assert (tmp_path / "m.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.slow
def test_the_command_takes_a_distribution_for_each_sensor(tmp_path):
    line = "design --negative normal --positive 'norm(1)' --positive 't(3, scale=2)' --starts 0"
    assert main([*shlex.split(line), "--flip", "0.01", "-o", str(tmp_path / "m.json")]) == 0
    expected = design(norm(), [norm(1), stats.t(3, scale=2)], flip=0.01, starts=0)
    assert fewbits.load(tmp_path / "m.json") == expected.model


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("describe(1)", "'describe' is not a distribution"),
        ("gamma()", "does not fit gamma(a, loc=0, scale=1)"),
        ("norm(sd=2)", "does not fit norm(loc=0, scale=1)"),
        ("norm(exit())", "'exit()' in 'norm(exit())' is not a number"),
        ("1/0,1", "'1/0' in '1/0,1' is not a number"),
    ],
)
def test_the_command_names_a_bad_distribution(text, message, capsys):
    assert main(["design", "--negative", "norm", "--positive", text]) == 1
    assert message in capsys.readouterr().err
