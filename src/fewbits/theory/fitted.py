"""The theory applied to fitted models, which it knows only by the protocols below."""

import math
from collections.abc import Sequence
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fewbits.arrays import Floats
from fewbits.theory.arrays import floats
from fewbits.theory.blackwell import Dominance, dominates
from fewbits.theory.bounds import Bound, Rules, learning_bound, log_splits
from fewbits.theory.loss import LossLike


@runtime_checkable
class FittedModel(Protocol):
    """What is read from a `fewbits.Model`."""

    @property
    def classes(self) -> Sequence[Any]: ...
    @property
    def loss(self) -> str: ...
    @property
    def sensors(self) -> Sequence[Any]: ...
    @property
    def fusion(self) -> Any: ...
    def transform(self, X: Any) -> NDArray[Any]: ...


def dominates_on(
    first: object, second: object, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None
) -> Dominance:
    """Test whether one model's codes dominate another's on these rows, whatever the fusion.

    The garbling's rows and columns are the patterns of codes that occur, in sorted order. This
    describes the rows given: a model with about as many patterns as rows will always win.
    """
    one, two = _binary(first, "first"), _binary(second, "second")
    if set(one.classes) != set(two.classes):
        raise ValueError(f"the models' classes differ: {list(one.classes)}, {list(two.classes)}")
    weights = _class_weights(one.classes, y, sample_weight)
    return dominates(_patterns(one, X, weights), _patterns(two, X, weights))


def model_bound(model: object, n: int, loss: LossLike | None = None, **options: float) -> Bound:
    """Return `learning_bound` for a model or an estimator that was fitted on n rows.

    Pass `loss` if it was a function, since a model keeps only its name.
    """
    fitted = _binary(model, "model")
    return learning_bound(fitted.loss if loss is None else loss, n, model_rules(fitted), **options)


def model_rules(model: object) -> Rules:
    """Describe the rules of this model's size: as many levels and cuts, on any of its sensors."""
    fitted = _binary(model, "model")
    used = [sensor for sensor in fitted.sensors if sensor.levels > 1] or fitted.sensors[:1]
    # The fit also chose which sensors to use, so each may have been any of them.
    choice = math.log(len(fitted.sensors))
    sizes = [_size(sensor) for sensor in used]
    additive = fitted.fusion.kind == "additive"
    # Clipping a table to the loss's best margins changes no decision; a sum cannot be clipped.
    ends = np.sum([(table.array.min(), table.array.max()) for table in fitted.fusion.tables], 0)
    reach = float(np.abs(ends).max())
    return Rules(
        [sensor.levels for sensor in used],
        lambda n: [choice + log_splits(n, intervals) + maps for intervals, maps in sizes],
        additive,
        reach if additive and reach else None,
    )


def _size(sensor: Any) -> tuple[int, float]:
    """Return a sensor's intervals, and the logarithm of its ways to give out the levels."""
    quantizer, per_choice = sensor.quantizer, math.log(sensor.levels)
    if hasattr(quantizer, "categories"):
        return 1, (len(quantizer.categories) + 2) * per_choice  # also missing and unseen
    if not hasattr(quantizer, "cuts"):
        raise ValueError(
            f"sensor {sensor.name!r} learns a score from several columns, "
            "which the bound does not cover"
        )
    intervals = len(quantizer.cuts) + 1
    return intervals, (intervals + len(quantizer.special) + 1) * per_choice  # also missing


def _binary(model: object, name: str) -> FittedModel:
    fitted = getattr(model, "model_", model)
    if not isinstance(fitted, FittedModel):
        raise TypeError(f"{name} must be a model or a fitted estimator, got {type(model).__name__}")
    if len(fitted.classes) != 2:
        raise ValueError(f"{name} must have two classes, got {len(fitted.classes)}")
    return fitted


def _class_weights(classes: Sequence[Any], y: ArrayLike, sample_weight: ArrayLike | None) -> Floats:
    """Return each row's share of the positive class, over its share of the negative."""
    labels = np.asarray(y, dtype=object).ravel()
    member = np.stack([labels == classes[1], labels == classes[0]])
    if not member.any(axis=0).all():
        raise ValueError(
            f"y holds {labels[~member.any(axis=0)][0]!r}, which is not a model's class"
        )
    weight = np.ones(labels.size) if sample_weight is None else sample_weight
    weight = floats(weight, "sample_weight", 0, np.finfo(np.float64).max)
    if weight.shape != labels.shape:
        raise ValueError(f"sample_weight has shape {weight.shape}, but y has {labels.size} rows")
    totals = member @ weight
    if not totals.all():
        raise ValueError("y must have weight in both classes")
    shares: Floats = member * weight / totals[:, None]
    return shares


def _patterns(model: FittedModel, X: Any, weights: Floats) -> tuple[ArrayLike, ArrayLike]:
    codes = model.transform(X)
    if len(codes) != weights.shape[1]:
        raise ValueError(f"X has {len(codes)} rows, but y has {weights.shape[1]}")
    pattern = np.zeros(len(codes), dtype=np.int64)
    for column in codes.T[codes.any(axis=0)]:
        pattern = np.unique(pattern * (column.max() + 1) + column, return_inverse=True)[1]
    return np.bincount(pattern, weights[0]), np.bincount(pattern, weights[1])
