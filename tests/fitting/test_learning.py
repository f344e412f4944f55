"""What the search finds in problems whose answer is known."""

import numpy as np
import pytest
from scipy.stats import norm
from sklearn.metrics import log_loss, roc_auc_score

from fewbits import JointClassifier
from fewbits.theory import LOSS_NAMES, Loss

FUSIONS = ["auto", "table", "additive", "tables"]


def used(classifier):
    return {name: bits for name, bits in classifier.bits_.items() if bits}


def flipped(rng, truth, rate):
    return (truth ^ (rng.random(len(truth)) < rate)).astype(int)


def linear_problem(rows, seed=0, shift=0.0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 6))
    log_odds = X @ [2, 1.2, 1, 0.6, 0, 0] + shift
    return X, (log_odds + rng.logistic(size=rows) > 0).astype(int), log_odds


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("budget", [{"bits": 2}, {"bits": 2, "fusion": "table"}, {"bits": 12}, {}])
def test_noisy_xor_among_useless_columns(budget, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(6000, 12))
    y = flipped(rng, (X[:, 3] > 0) ^ (X[:, 8] > 0), 0.1)
    classifier = JointClassifier(**budget).fit(X[:2000], y[:2000])
    assert {"x3", "x8"} <= set(used(classifier))
    assert classifier.score(X[2000:], y[2000:]) > 0.875


def test_xor_of_two_flags_is_not_lost_to_cross_validation():
    X = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (50, 1))
    assert JointClassifier().fit(X, X[:, 0] ^ X[:, 1]).score(X, X[:, 0] ^ X[:, 1]) == 1


@pytest.mark.parametrize("fusion", FUSIONS)
def test_a_band_takes_one_bit(fusion):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 3))
    y = flipped(rng, np.abs(X[:, 1]) < 0.7, 0.05)
    quantizer = JointClassifier(1, fusion=fusion).fit(X, y).model_.sensors[1].quantizer
    assert quantizer.cuts == pytest.approx([-0.7, 0.7], abs=0.02)
    assert quantizer.interval_levels == (0, 1, 0)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_bits_that_would_only_overfit_stay_unspent(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(1000, 20))
    classifier = JointClassifier(16).fit(X, flipped(rng, X[:, 0] > 0, 0.2))
    assert "x0" in used(classifier)
    assert sum(classifier.bits_.values()) <= 4


def test_more_bits_give_less_error():
    X, y, log_odds = linear_problem(24_000)
    errors = [1 - JointClassifier(b).fit(X[:4000], y[:4000]).score(X, y) for b in (1, 4, 12)]
    assert errors[0] > errors[1] > errors[2]
    assert errors[2] < np.mean((log_odds > 0) != y) + 0.015  # near the unquantized Bayes rule


@pytest.mark.slow
@pytest.mark.parametrize("fusion", FUSIONS)
@pytest.mark.parametrize("name", LOSS_NAMES)
def test_every_loss_gives_usable_probabilities_and_its_own_risk(name, fusion):
    X, y, _ = linear_problem(4000)
    classifier = JointClassifier(4, loss=name, fusion=fusion).fit(X[:800], y[:800])
    margins = classifier.decision_function(X[:800]) * (2 * y[:800] - 1)
    assert classifier.risk_ == pytest.approx(Loss.named(name)(margins).mean(), abs=1e-5)
    chances = classifier.predict_proba(X)
    assert np.array_equal(chances.argmax(axis=1), classifier.predict(X))
    # Guessing has 0.69. The exact optimum of a loss with no lower bound cuts off pure tails.
    assert log_loss(y, chances) < (0.66 if (name, fusion) == ("symmetric_kl", "table") else 0.54)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fusion", "shortfall"), [*((f, 0.04) for f in FUSIONS if f != "table"), ("table", 0.08)]
)
def test_hinge_still_ranks_a_class_too_rare_to_decide_for(fusion, shortfall):
    X, y, log_odds = linear_problem(30_000, shift=-6.5)
    classifier = JointClassifier(8, fusion=fusion).fit(X[:10_000], y[:10_000])
    chances = classifier.predict_proba(X[10_000:])[:, 1]
    assert roc_auc_score(y[10_000:], chances) > roc_auc_score(y, log_odds) - shortfall
    assert chances.mean() == pytest.approx(y.mean(), rel=0.2)


def test_interactions_need_more_than_an_additive_rule():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(9000, 6))
    y = (X[:, 0] * X[:, 1] + X[:, 2] * X[:, 3] + X[:, 4] * X[:, 5] > 0).astype(int)
    fits = {f: JointClassifier(fusion=f).fit(X[:5000], y[:5000]) for f in ("additive", "tables")}
    assert fits["tables"].model_.fusion.kind == "tables"
    assert fits["tables"].score(X[5000:], y[5000:]) > 0.8 > 0.6 > fits["additive"].score(X, y)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("class_weight", "share"), [("balanced", 0.5), (None, 0.05)])
def test_a_rare_gaussian_gets_one_cut_at_its_threshold_and_no_slivers(class_weight, share, seed):
    rng = np.random.default_rng(seed)
    y = rng.random(20_000) < 0.05
    classifier = JointClassifier(1, class_weight=class_weight).fit(rng.normal(2.0 * y)[:, None], y)
    (cut,) = classifier.model_.sensors[0].quantizer.cuts

    def error(cut):
        return share * norm.cdf(cut - 2) + (1 - share) * norm.sf(cut)

    assert error(cut) < 1.03 * error(1 + np.log(1 / share - 1) / 2)


@pytest.mark.slow
@pytest.mark.parametrize("loss", ["hinge", "logistic"])
@pytest.mark.parametrize("fusion", FUSIONS)
def test_many_classes_share_one_quantizer_a_sensor(fusion, loss):
    rng = np.random.default_rng(0)
    y = rng.integers(6, size=6000)
    X = np.column_stack([4.0 * (y % 3), 4.0 * (y // 3), np.zeros(6000)]) + rng.normal(
        size=(6000, 3)
    )
    classifier = JointClassifier(3, loss=loss, fusion=fusion).fit(X[:3000], y[:3000])
    assert used(classifier) == {"x0": 2, "x1": 1}
    slip = norm.cdf(-2)
    assert classifier.score(X, y) > (1 - 4 / 3 * slip) * (1 - slip) - 0.01
    chances = classifier.predict_proba(X)
    assert np.array_equal(chances.argmax(axis=1), classifier.predict(X))
    assert log_loss(y, chances) < 0.32
    if fusion == "table" and loss == "hinge":
        assert classifier.risk_ == pytest.approx(1 - classifier.score(X[:3000], y[:3000]))


@pytest.mark.slow
@pytest.mark.parametrize("budget", [{"bits": 3}, {"bits": 12}, {"bits": 24, "fusion": "additive"}])
def test_large_data_is_counted_in_full(budget):
    X, y, _ = linear_problem(100_000)
    weights = np.random.default_rng(1).uniform(0.5, 1.5, len(y))
    classifier = JointClassifier(**budget).fit(X, y, weights)
    hinge = np.maximum(0, 1 - classifier.decision_function(X) * (2 * y - 1))
    assert classifier.risk_ == pytest.approx(np.average(hinge, weights=weights), abs=1e-6)
    if budget["bits"] <= 16:
        codes, sensor = classifier.transform(X)[:, 0], classifier.model_.sensors[0]
        assert np.array(sensor.masses)[:, 1] == pytest.approx(np.bincount(codes, weights * y))


def test_a_rare_class_survives_sampling():
    rng = np.random.default_rng(0)
    X = rng.random((200_000, 3))
    y = (X[:, 0] > 0.99) & (X[:, 2] > 0.98)
    classifier = JointClassifier(2).fit(X, y)
    assert np.sum(classifier.predict(X) != y) <= y.sum() / 4


@pytest.mark.parametrize(
    "draw", [lambda r, n: r.integers(2, size=n), lambda r, n: r.random(n) < 0.3]
)
def test_data_simulated_with_the_fit_s_own_seed_is_sampled_fairly(draw):
    rng = np.random.default_rng(0)
    y = draw(rng, 200_000).astype(int)
    X = rng.normal(2.0 * y - 1)[:, None]
    assert JointClassifier(1, random_state=0).fit(X, y).score(X, y) > norm.cdf(1) - 0.005


@pytest.mark.parametrize(("rows", "most"), [(3000, 50), (3000, 100_000), (60_000, 50)])
def test_whole_number_weights_are_not_mistaken_for_more_evidence(rows, most):
    X, y, _ = linear_problem(rows + 20_000)
    weights = np.random.default_rng(1).integers(1, most, rows)
    weights[0] = 1
    weighted = JointClassifier(8).fit(X[:rows], y[:rows], weights)
    quantizers = [sensor.quantizer for sensor in weighted.model_.sensors]
    assert sum(len(q.cuts) + 1 - q.levels for q in quantizers) <= 1
    assert weighted.score(X[rows:], y[rows:]) > 0.78


@pytest.mark.parametrize("seed", range(3))
def test_finishing_on_hinge_wastes_no_level_on_a_handful_of_rows(seed):
    X, y, _ = linear_problem(20_000, seed)
    codes = JointClassifier(8).fit_transform(X, y)
    assert min(np.bincount(column).min() for column in codes.T) > 300


@pytest.mark.parametrize("seed", range(3))
def test_a_useless_column_of_many_categories_gets_no_bits(seed):
    rng = np.random.default_rng(seed)
    x, names = rng.normal(size=10_000), rng.integers(900, size=10_000)
    y = x + rng.logistic(size=10_000) / 2 > 1
    fitted = JointClassifier(categorical=[1]).fit(np.column_stack([x, names]), y)
    assert fitted.model_.sensors[1].quantizer.categories == ()
