"""The theory on fitted models, and consistency on growing samples."""

import numpy as np
import pytest
from scipy.stats import norm, poisson

from fewbits import JointClassifier
from fewbits.estimators.consistency import OVERLAPPING_UNIFORMS, Reading, consistency_curves
from fewbits.model.fusion import Axis, Fusion, Table
from fewbits.model.model import Model, Sensor
from fewbits.model.quantizers import CategoricalQuantizer, GroupQuantizer, NumericQuantizer
from fewbits.theory import (
    Divergence,
    cut_rules,
    dominates_on,
    learning_bound,
    model_bound,
    model_rules,
    sample_size,
)

GAUSSIANS = Reading(norm(-1), norm(1))


def fit(reading, rows, **options):
    X, y = reading.sample(rows, np.random.default_rng(0))
    return JointClassifier(**{"levels": 2, "fusion": "table", **options}).fit(X, y), X, y


@pytest.mark.slow
def test_only_hinge_reaches_the_least_error():
    curves = consistency_curves(sizes=[50, 20_000], repeats=3)
    assert curves.least_error == pytest.approx(5 / 21)
    final = {name: excess[-1].mean() for name, excess in curves.excess.items()}
    assert final.pop("hinge") < 0.002 < curves.excess["hinge"][0].mean()
    assert list(final.values()) == pytest.approx([2 / 21] * 3, abs=0.002)
    (axes,) = curves.plot().axes
    assert [line.get_label() for line in axes.lines] == list(curves.excess)
    np.testing.assert_allclose(axes.lines[0].get_ydata(), curves.excess["hinge"].mean(axis=1))


@pytest.mark.slow
def test_the_exact_error_matches_a_large_test_set():
    classifier, _, _ = fit(GAUSSIANS, 60, levels=4, loss="logistic")
    X, y = GAUSSIANS.sample(400_000, np.random.default_rng(1))
    assert GAUSSIANS.error(classifier.model_) == pytest.approx(1 - classifier.score(X, y), abs=2e-3)
    assert GAUSSIANS.least_error() == pytest.approx(norm.cdf(-1))


@pytest.mark.parametrize(
    ("loss", "cut"),
    [
        (Divergence.named("variational").loss(), 10),
        (Divergence.named("hellinger").loss(), 5),
        (Divergence(lambda u: -2 * np.sqrt(u)).loss(lambda v: np.exp(v - 1)), 5),
        ("max(0, 2 - 3*m)", 10),
        ("log(1 + exp(-m))", 5),
    ],
    ids=str,
)
def test_built_and_written_losses_train(loss, cut):
    classifier, _, _ = fit(OVERLAPPING_UNIFORMS, 10_000, loss=loss)
    assert classifier.model_.sensors[0].quantizer.cuts == pytest.approx([cut], abs=0.15)


def test_dominance_between_fitted_models():
    X = np.repeat([0.0, 1, 2], 400)[:, None]
    y = np.where(np.arange(1200) % 10 < np.repeat([1, 6, 9], 400), "yes", "no")
    fine, coarse = (
        JointClassifier(levels=levels, loss="logistic", fusion="table").fit(X, y)
        for levels in (3, 2)
    )
    merge = dominates_on(fine, coarse.model_, X, y).garbling
    np.testing.assert_allclose(merge[fine.transform(X)[:, 0], coarse.transform(X)[:, 0]], 1)
    reverse = dominates_on(coarse, fine, X, y)
    assert not reverse and 0 < reverse.prior < 1
    assert dominates_on(coarse, fine, X, y, sample_weight=X[:, 0] < 2)
    for labels, cause in [(y[1:], "rows"), (y == "yes", "class"), (["no"] * 1200, "both")]:
        with pytest.raises(ValueError, match=cause):
            dominates_on(fine, coarse, X, labels)
    with pytest.raises(TypeError, match="fitted"):
        dominates_on(JointClassifier(), coarse, X, y)


def by_hand(quantizers, tables):
    sensors = tuple(Sensor(f"s{j}", quantizer) for j, quantizer in enumerate(quantizers))
    columns = tuple(column for quantizer in quantizers for column in quantizer.columns)
    fusion = Fusion(tuple(Table.of([Axis.whole(j, 2)], scores) for j, scores in enumerate(tables)))
    return Model(
        kind="joint", classes=(0, 1), columns=columns, loss="hinge", sensors=sensors, fusion=fusion
    )


def test_the_bound_of_a_fitted_model_holds():
    classifier, _, _ = fit(GAUSSIANS, 20_000)
    bound = model_bound(classifier, 20_000)
    assert not bound.vacuous
    assert GAUSSIANS.error(classifier.model_) - norm.cdf(-1) < bound.sharpened < bound.value
    assert bound.value > learning_bound("hinge", 20_000, cut_rules()).value
    assert sample_size("hinge", bound.value, model_rules(classifier)) == 20_000


def test_every_choice_that_a_model_made_is_counted():
    band = NumericQuantizer("a", 2, cuts=(0.0, 1.0), interval_levels=(0, 1, 0))
    colour = CategoricalQuantizer("b", 2, ("red", "green", "blue"), (0, 1, 1))
    rules = model_rules(by_hand([band, colour, NumericQuantizer("c")], [[-1, 2], [-2, 0.5]]))
    assert (rules.levels, rules.additive, rules.reach) == ([2, 2], True, 3)
    # One of 3 sensors; two cuts among 10 rows; a level for each interval, value, missing or unseen.
    assert np.exp(rules.log_codings(10)) == pytest.approx([3 * 66 * 2**4, 3 * 2**5])


@pytest.mark.slow
def test_models_that_the_bound_does_not_cover():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 2))
    with pytest.raises(ValueError, match="not equivalent"):
        model_bound(JointClassifier(loss="logistic").fit(X, X[:, 0] > 0), 600)
    with pytest.raises(ValueError, match="two classes"):
        model_bound(JointClassifier().fit(X, np.digitize(X[:, 0], [-0.5, 0.5])), 600)
    bit = NumericQuantizer("a", 2, cuts=(0.0,), interval_levels=(0, 1))
    node = by_hand([GroupQuantizer((bit,), by_hand([bit], [[-1, 1]]).fusion, bit)], [[-1, 1]])
    with pytest.raises(ValueError, match="several columns"):
        model_bound(node, 600)


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda: consistency_curves("hinge"), TypeError),
        (lambda: consistency_curves(["hinge", "hinge"]), ValueError),
        (lambda: consistency_curves(sizes=[1]), ValueError),
        (lambda: consistency_curves(repeats=0), ValueError),
        (lambda: Reading(norm(), poisson(1)), TypeError),
        (lambda: Reading(norm(), norm(1), prior=1), ValueError),
    ],
)
def test_bad_experiments(call, error):
    with pytest.raises(error):
        call()
