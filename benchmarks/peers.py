"""What people do today with a bit budget: take cuts from some tool, then fit a classifier.

A source of cuts yields (column, threshold) pairs, the most valued first. `affordable` takes them
in turn while the budget lasts.
"""

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

EACH = "2 each"  # the budget that gives every column two bits


def numeric(train, y, test):
    """Categories become their smoothed training rate, and missing a value below all others."""
    train, test = train.copy(), test.copy()
    for name in train.select_dtypes(exclude="number"):
        counts = pd.Series(y).groupby(train[name].to_numpy()).agg(["sum", "size"])
        rates = (counts["sum"] + 5 * y.mean()) / (counts["size"] + 5)
        train[name], test[name] = train[name].map(rates), test[name].map(rates)
    floor = train.astype(float).min() - 1
    return [part.astype(float).fillna(floor).to_numpy() for part in (train, test)]


def lightgbm(class_weight):
    return LGBMClassifier(class_weight=class_weight, n_jobs=1, verbose=-1)


def logistic(class_weight):
    regression = LogisticRegression(class_weight=class_weight, max_iter=500)
    return make_pipeline(OneHotEncoder(handle_unknown="ignore"), regression)


def from_optbinning(X, y, bins):
    from optbinning import OptimalBinning

    found = []
    for j in range(X.shape[1]):
        binning = OptimalBinning(max_n_bins=bins, monotonic_trend=None).fit(X[:, j], y)
        binning.binning_table.build()
        found += [(-binning.binning_table.iv, j, cut) for cut in binning.splits]
    return [(j, cut) for _, j, cut in sorted(found)]


def from_cart(X, y, class_weight):
    """A best-first tree numbers a node's children when it splits it, which gives the order."""
    options = {"criterion": "entropy", "max_leaf_nodes": 64, "random_state": 0}
    tree = DecisionTreeClassifier(class_weight=class_weight, **options).fit(X, y).tree_
    nodes = sorted(zip(tree.children_left, tree.feature, tree.threshold, strict=True))
    return [(j, cut) for child, j, cut in nodes if child > 0]


def from_booster(fitted):
    splits = fitted.booster_.trees_to_dataframe().query("split_gain.notna()")
    gains = splits.groupby(["split_feature", "threshold"])["split_gain"].sum()
    return [(int(name.split("_")[1]), cut) for name, cut in gains.nlargest(len(gains)).index]


def sparse_gam_path(X, y):
    """The cuts of each model on the L0 path of a logistic regression on steps."""
    import fastsparsegams

    quantiles = np.quantile(X, np.arange(1, 32) / 32, axis=0)
    cuts = [(j, c) for j, x in enumerate(X.T) for c in np.unique(quantiles[:, j]) if c < x.max()]
    steps = np.array([X[:, j] > cut for j, cut in cuts], dtype=float).T
    ridge = {"num_gamma": 1, "gamma_min": 1e-3, "gamma_max": 1e-3}
    fit = fastsparsegams.fit(steps, y * 2.0 - 1, "Logistic", "L0L2", max_support_size=32, **ridge)
    return [[cuts[i] for i in np.flatnonzero(model)] for model in fit.coeffs[0].toarray().T]


def fits(budget, cuts):
    per_column = np.bincount([j for j, _ in cuts], minlength=1).tolist()
    if budget == EACH:
        return max(per_column) <= 3
    return sum(count.bit_length() for count in per_column) <= budget


def affordable(budget, offered):
    taken = []
    for cut in dict.fromkeys(offered):
        if fits(budget, [*taken, cut]):
            taken.append(cut)
    return taken


def encoded(X, cuts):
    codes = np.zeros(X.shape, int)
    for j, cut in cuts:
        codes[:, j] += X[:, j] > cut
    return codes


def predictions(train, y, test, class_weight, budgets):
    """Yield (method, budget, predicted classes) for each pipeline that suits these classes."""
    X, new = numeric(train, y, test)
    unquantized = lightgbm(class_weight).fit(X, y)
    yield "LightGBM, unquantized", "none", unquantized.predict(new)
    offers, fusions, path = {"CART": from_cart(X, y, class_weight)}, [lightgbm], None
    if y.max() == 1:
        offers["optbinning, 2 bins"] = from_optbinning(X, y, 2)
        offers["optbinning, 4 bins"] = from_optbinning(X, y, 4)
        offers["LightGBM"] = from_booster(unquantized)[:1000]
        fusions, path = [lightgbm, logistic], sparse_gam_path(X, y)
    for budget in budgets:
        if path is not None:
            largest = [model for model in path if fits(budget, model)][-1:]
            offers["fastsparsegams"] = [cut for model in largest + path for cut in model]
        designs = {source: affordable(budget, cuts) for source, cuts in offers.items()}
        if budget == EACH:
            quartiles = np.quantile(X, [0.25, 0.5, 0.75], axis=0)
            designs["quartiles"] = {(j, c) for row in quartiles for j, c in enumerate(row)}
        for source, cuts in designs.items():
            for fusion in fusions:
                fitted = fusion(class_weight).fit(encoded(X, cuts), y)
                yield f"{source} + {fusion.__name__}", budget, fitted.predict(encoded(new, cuts))
