"""The scikit-learn front end of the joint search."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, TransformerMixin
from sklearn.utils import check_random_state

from fewbits.arrays import Array, Ints
from fewbits.data.source import Source, source_of
from fewbits.data.training import ClassWeight, Training, whole_number
from fewbits.estimators.base import ModelClassifier
from fewbits.fitting.alarms import Proof, Target
from fewbits.fitting.budgets import Limit, budget_of
from fewbits.fitting.joint import Progress, fit_joint
from fewbits.fitting.layout import Layout, Nodes, within_reach
from fewbits.fitting.network import fit_network
from fewbits.fitting.ranking import SAMPLE_ROWS, Ranked, rank
from fewbits.search.fusion.objective import objective_for
from fewbits.search.joint.plan import FUSIONS, Plan
from fewbits.search.link import Rates
from fewbits.search.network.design import NetworkPlan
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
    sensors : dict, optional
        ``{node: [columns]}``. A node applies a small learned rule to its own columns and sends
        only its bits. Every other column is a sensor of its own, and comes after the nodes.
    flip, dropout : float, list or dict, default=0.0
        The chance that each bit flips, and that a message is lost: one rate for all sensors, one
        for each in order, or ``{sensor: rate}``. The fit minimises the expected risk over these
        links, and chooses the word that each level sends.
    false_alarm : float, optional
        Detect the second of two classes as often as possible, with at most this share of the
        first raising an alarm. Up to three quarters of those are held out to prove the rate.
    confidence : float, default=0.95
        The least probability, over training sets, that the true rate is within `false_alarm`.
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
        The φ-risk on the training rows, in expectation over the links.
    held_out_ : (negatives, alarms) or None
        With `false_alarm`, the negatives that were held out and how many raised an alarm.
    """

    held_out_: Proof | None

    def __init__(
        self,
        bits: Limit = None,
        *,
        levels: Limit = None,
        loss: str | Loss = "hinge",
        fusion: str = "auto",
        class_weight: ClassWeight = None,
        categorical: Sequence[str | int] | None = None,
        sensors: Nodes = None,
        flip: Rates = 0.0,
        dropout: Rates = 0.0,
        false_alarm: float | None = None,
        confidence: float = 0.95,
        random_state: int | None = 0,
        progress: Progress | None = None,
    ) -> None:
        self.bits = bits
        self.levels = levels
        self.loss = loss
        self.fusion = fusion
        self.class_weight = class_weight
        self.categorical = categorical
        self.sensors = sensors
        self.flip = flip
        self.dropout = dropout
        self.false_alarm = false_alarm
        self.confidence = confidence
        self.random_state = random_state
        self.progress = progress

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from an array or a data frame, Dask's too. Whole weights count as repeated rows."""
        progress = self.progress or (lambda stage, done: None)
        progress("ranking the columns", 0.0)
        source = everything = source_of(X, y, sample_weight, self.class_weight)
        seed, held_out, self.held_out_ = self._seed(), None, None
        if self.false_alarm is not None:
            source, held_out = Target(self.false_alarm, self.confidence).split(everything, seed)
        ranked, layout, plan = self._planned(source, seed)
        links = layout.links(self.flip, self.dropout)
        if self.sensors or held_out or not all(link.is_perfect for link in links):
            plan = replace(plan, budget=within_reach(plan.budget, links, self.fusion))
            network = NetworkPlan(plan, layout.positions, links, held_out.aim if held_out else None)
            whole = ranked.over(everything, held_out.rows.class_weights) if held_out else ranked
            fitted = fit_network(ranked, whole, layout.names, network, held_out, progress)
            model, self.risk_, self.held_out_ = fitted
        else:
            model, self.risk_ = fit_joint(ranked, plan, progress)
        self._keep(model)
        return self

    def transform(self, X: Any) -> Ints:
        """What the sensors send: one column of codes a sensor, all zero for an unused one."""
        return self._model().transform(self._rows(X))

    def fuse(self, codes: Any) -> Array:
        """What the centre decides from the codes alone; -1, NaN or None is a lost message."""
        return self._model().fuse(codes)

    def _categorical(self, rows: Training) -> set[str]:
        keys = [self.categorical] if isinstance(self.categorical, str) else self.categorical
        return {rows.column_name(key, "categorical") for key in ([] if keys is None else keys)}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []  # codes are whole numbers
        return tags

    def _planned(self, source: Source, seed: int) -> tuple[Ranked, Layout, Plan]:
        """Check the parameters against the data, and rank a sample of it."""
        if not isinstance(self.fusion, str) or self.fusion not in FUSIONS:
            raise ValueError(f"fusion must be one of {list(FUSIONS)}, not {self.fusion!r}")
        loss, rows = as_loss(self.loss), source.sample(SAMPLE_ROWS, seed)
        layout = Layout.of(self.sensors, rows)
        budget = budget_of(self.bits, self.levels, layout.names, layout.sensor_name)
        smoothing = 0.0 if self.fusion == "table" else _CATEGORY_SMOOTHING
        ranked = rank(source, rows, self._categorical(rows), seed, smoothing=smoothing)
        objective = objective_for(loss, len(rows.classes), ranked.sample.totals.sum())
        return ranked, layout, Plan(budget, self.fusion, objective)

    def _seed(self) -> int:
        if isinstance(self.random_state, Integral):
            return whole_number("random_state", self.random_state, 0, 2**32 - 1)
        return int(check_random_state(self.random_state).randint(np.iinfo(np.int32).max))
