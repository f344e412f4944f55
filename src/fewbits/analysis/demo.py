"""The joint fit beside the usual practice, on the breast cancer data that scikit-learn bundles."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import polars as pl
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

from fewbits.arrays import Array
from fewbits.estimators.joint import JointClassifier
from fewbits.model import Model

BUDGETS = (2, 4, 8)
_FOLDS = 5
_REPEATS = 3  # with so few rows, one split is mostly luck
_SHOWN_BITS = 2


@dataclass(frozen=True)
class Demo:
    """Held-out errors, one a budget, and a model fitted on all the rows."""

    shape: tuple[int, int]
    joint: Sequence[float]
    binned_first: Sequence[float]
    model: Model

    def __str__(self) -> str:
        rows = zip(BUDGETS, self.joint, self.binned_first, strict=True)
        return "\n".join(
            [
                f"Wisconsin breast cancer: {self.shape[0]} tumours, {self.shape[1]} measurements.",
                f"Held-out error in {_FOLDS} folds, repeated {_REPEATS} times.",
                "",
                "  bits  fewbits  bin, then fit",
                *(f"  {bits:4}  {joint:7.1%}  {binned:13.1%}" for bits, joint, binned in rows),
                "",
                "fewbits learns the cuts and the fusion together. Bin-then-fit cuts each column",
                "on its own with a tree, keeps the best columns, and fits a logistic regression.",
                "",
                f"The cuts learned from all the rows, with a budget of {_SHOWN_BITS} bits:",
                repr(self.model),
            ]
        )


def run_demo(progress: Callable[[str, float], None]) -> Demo:
    """Cross-validate both methods on the same folds."""
    data = load_breast_cancer()
    X = pl.DataFrame(data.data, schema=data.feature_names.tolist(), orient="row")
    y = data.target_names[data.target]
    progress("fitting on all the rows", 0)
    shown = JointClassifier(bits=_SHOWN_BITS).fit(X, y)
    splitter = RepeatedStratifiedKFold(n_splits=_FOLDS, n_repeats=_REPEATS, random_state=0)
    folds = list(splitter.split(data.data, y))
    joint, binned = np.zeros(len(BUDGETS)), np.zeros(len(BUDGETS))
    for step, ((i, bits), (train, test)) in enumerate(product(enumerate(BUDGETS), folds)):
        progress(f"cross-validating {bits} bits", step / (len(BUDGETS) * len(folds)))
        together = JointClassifier(bits=bits).fit(X[train], y[train]).predict(X[test])
        apart = bin_then_fit(data.data[train], y[train], data.data[test], bits)
        joint[i] += np.sum(together != y[test]) / (len(y) * _REPEATS)
        binned[i] += np.sum(apart != y[test]) / (len(y) * _REPEATS)
    return Demo(X.shape, joint.tolist(), binned.tolist(), shown.model_)


def bin_then_fit(X: Array, y: Array, X_new: Array, bits: int) -> Array:
    """Decisions from the `bits` columns whose own best cut leaves the least impurity."""
    stumps = [DecisionTreeClassifier(max_depth=1).fit(column[:, None], y).tree_ for column in X.T]
    impurity = [stump.impurity[1:] @ stump.n_node_samples[1:] for stump in stumps]
    best = np.argsort(impurity, kind="stable")[:bits]
    cuts = np.array([stumps[j].threshold[0] for j in best])
    fusion = make_pipeline(OneHotEncoder(), LogisticRegression()).fit(X[:, best] > cuts, y)
    return np.asarray(fusion.predict(X_new[:, best] > cuts))
