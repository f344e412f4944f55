"""The scikit-learn front end of the joint search."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, TransformerMixin
from sklearn.utils import check_random_state

from fewbits.arrays import Array, Ints
from fewbits.estimators.base import ModelClassifier
from fewbits.estimators.joint.budgets import Limit, budget_of
from fewbits.estimators.joint.fitting import Progress, fit_joint
from fewbits.estimators.joint.ranking import SAMPLE_ROWS, rank
from fewbits.estimators.source import InMemory
from fewbits.estimators.training import ClassWeight, check_training, whole_number
from fewbits.search.joint.objective import objective_for
from fewbits.search.joint.plan import FUSIONS, Plan
from fewbits.theory import Loss, as_loss

_CATEGORY_SMOOTHING = 10.0


class JointClassifier(ClassifierMixin, TransformerMixin, ModelClassifier):
    """Learn a quantizer for each sensor and a rule that fuses their codes, together.

    The fit minimises the mean of φ(y·γ(z)) over the quantizers, which give the codes z, and the
    fusion rule γ, within a budget of bits.

    Parameters
    ----------
    bits : int or dict, optional
        A total that the fit shares out, which also selects columns; or the most for each sensor,
        as ``{sensor: bits}``, in which case the sensors left out get none.
    levels : int or dict, optional
        The most levels for every sensor, or ``{sensor: levels}``. With neither `bits` nor
        `levels`, each sensor has up to four.
    loss : str, callable or Loss, default="hinge"
        A name, a formula in ``m``, or a function of the margin. Only losses equivalent to 0-1
        lead to the least error. More than two classes take "hinge" or "logistic".
    fusion : {"auto", "table", "additive", "tables"}, default="auto"
        One score for each pattern of at most 16 bits, a score for each sensor's level, or a sum
        of small tables. "auto" chooses on held-out rows. All but "table" leave unspent the bits
        that would only overfit.
    class_weight : "balanced" or dict, optional
        A factor on the weights of each class.
    categorical : list of names or positions, optional
        Columns of numbers to treat as categories. Text is always categorical.
    random_state : int, default=0
        Seeds the folds and the search. The model does not depend on the number of threads.
    progress : callable, optional
        Called during the fit with the name of the stage and the fraction done.

    Attributes
    ----------
    model_ : Model
        The quantizers and the fusion rule, which predict without scikit-learn or Numba.
    bits_ : dict
        The bits that each sensor spends.
    risk_ : float
        The φ-risk on the training rows.
    """

    def __init__(
        self,
        bits: Limit = None,
        *,
        levels: Limit = None,
        loss: str | Loss = "hinge",
        fusion: str = "auto",
        class_weight: ClassWeight = None,
        categorical: Sequence[str | int] | None = None,
        random_state: int | None = 0,
        progress: Progress | None = None,
    ) -> None:
        self.bits = bits
        self.levels = levels
        self.loss = loss
        self.fusion = fusion
        self.class_weight = class_weight
        self.categorical = categorical
        self.random_state = random_state
        self.progress = progress

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from an array or a data frame. Whole-number weights count as repeated rows."""
        if not isinstance(self.fusion, str) or self.fusion not in FUSIONS:
            raise ValueError(f"fusion must be one of {list(FUSIONS)}, not {self.fusion!r}")
        loss, seed = as_loss(self.loss), self._seed()
        progress = self.progress or (lambda stage, done: None)
        progress("ranking the columns", 0.0)
        source = InMemory(check_training(X, y, sample_weight, self.class_weight))
        rows = source.sample(SAMPLE_ROWS, seed)
        budget = budget_of(self.bits, self.levels, rows.frame.names, rows.column_name)
        keys = [self.categorical] if isinstance(self.categorical, str) else self.categorical
        categorical = {rows.column_name(key, "categorical") for key in ([] if keys is None else keys)}
        smoothing = 0.0 if self.fusion == "table" else _CATEGORY_SMOOTHING
        ranked = rank(source, rows, categorical, seed, smoothing=smoothing)
        objective = objective_for(loss, len(rows.classes), ranked.sample.totals.sum())
        model, self.risk_ = fit_joint(ranked, Plan(budget, self.fusion, objective), progress)
        self._keep(model)
        return self

    def transform(self, X: Any) -> Ints:
        """What the sensors send: one column of codes a sensor, all zero for an unused one."""
        return self._model().transform(self._frame(X))

    def fuse(self, codes: Any) -> Array:
        """What the centre decides from the codes alone; -1, NaN or None is a lost message."""
        return self._model().fuse(codes)

    def _seed(self) -> int:
        if isinstance(self.random_state, Integral):
            return whole_number("random_state", self.random_state, 0, 2**32 - 1)
        return int(check_random_state(self.random_state).randint(np.iinfo(np.int32).max))
