"""How many bits are needed: held-out error against the budget."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fewbits.analysis.evaluation import evaluate
from fewbits.arrays import Floats
from fewbits.data.source import source_of
from fewbits.data.training import check_training, whole_number
from fewbits.estimators.joint import JointClassifier
from fewbits.estimators.tables import data_frame, library_of
from fewbits.fitting.joint import Progress
from fewbits.randomness import stream
from fewbits.search.fusion.rules import MAX_TABLE_BITS
from fewbits.search.joint.budget import bits_of
from fewbits.search.joint.designs import NO_DESIGNS, Goal
from fewbits.search.joint.plan import FUSIONS
from fewbits.search.joint.sample import FOLDS
from fewbits.search.joint.selection import CrossValidation, can_hold_out

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BUDGETS = (1, 2, 3, 4, 6, 8, 12, 16)
_NETWORK_OPTIONS = ("sensors", "flip", "dropout", "false_alarm")


class Point(NamedTuple):
    bits: int
    error: float  # the mean over the folds
    spread: float  # its standard error
    sensors: dict[str, int]  # the bits that this budget gives each sensor, on all the rows

    @property
    def bought(self) -> str:
        """The sensors as text, with the bits of those that have more than one."""
        names = (f"{name} ({bits})" if bits > 1 else name for name, bits in self.sensors.items())
        return ", ".join(names)


@dataclass(frozen=True, repr=False)
class Frontier:
    """Held-out error at each budget. With class weights, the error is weighted by them."""

    points: tuple[Point, ...]
    tolerance: float
    library: str | None = None

    def smallest(self, tolerance: float | None = None) -> int:
        """The smallest budget whose error is within `tolerance` of the best."""
        margin = self.tolerance if tolerance is None else _checked_tolerance(tolerance)
        limit = min(point.error for point in self.points) + margin
        return next(point.bits for point in self.points if point.error <= limit)

    def table(self) -> Any:
        """A data frame with a row a budget."""
        bits, errors, spreads, sensors = zip(*self.points, strict=True)
        columns = {
            "bits": bits,
            "spent": [sum(spent.values()) for spent in sensors],
            "error": errors,
            "spread": spreads,
            "sensors": [point.bought for point in self.points],
        }
        return data_frame({name: list(column) for name, column in columns.items()}, self.library)

    def plot(self) -> "Figure":
        from fewbits.report.frontiers import plot_frontier

        bits, errors, spreads, sensors = zip(*self.points, strict=True)
        return plot_frontier(bits, errors, spreads, sensors, self.smallest())

    def __repr__(self) -> str:
        lines = [
            f"{point.bits:4}  {point.error:6.2%} ± {point.spread:5.2%}  {point.bought}"
            for point in self.points
        ]
        verdict = (
            f"The smallest budget within {100 * self.tolerance:g} points of the best is "
            f"{self.smallest()} bit{'s' * (self.smallest() != 1)}."
        )
        return "\n".join(["bits  held-out error  sensors (bits)", *lines, verdict])


def frontier(
    X: Any,
    y: Any,
    bits: Iterable[int] = BUDGETS,
    *,
    tolerance: float = 0.005,
    sample_weight: Any = None,
    progress: Progress | None = None,
    **options: Any,
) -> Frontier:
    """Cross-validate a `JointClassifier` with these `options` at each total budget in `bits`.

    Each budget's search starts from the design for the one before, so this costs far less than
    a fit at each. `tolerance` is in units of error: 0.005 is half a percentage point.
    """
    budgets = sorted({whole_number("bits", total, 1) for total in np.ravel(np.array(bits, object))})
    if not budgets:
        raise ValueError("bits must list at least one budget")
    tolerance, points = _checked_tolerance(tolerance), []
    classifier = JointClassifier(budgets[-1], **options)
    is_network = any(options.get(name) is not None for name in _NETWORK_OPTIONS)
    find = _fitted_points if is_network else _searched_points
    for point in find(classifier, budgets, X, y, sample_weight):
        points.append(point)
        if progress is not None:
            progress(f"tested {point.bits} bits", len(points) / len(budgets))
    return Frontier(tuple(points), tolerance, library_of(X))


def _searched_points(
    classifier: JointClassifier, budgets: list[int], X: Any, y: Any, sample_weight: Any
) -> Iterator[Point]:
    source = source_of(X, y, sample_weight, classifier.class_weight)
    ranked, _, plan = classifier._planned(source, classifier._seed())
    sample, start = ranked.sample, NO_DESIGNS
    if not can_hold_out(sample):
        raise ValueError(f"{len(ranked.rows.labels)} rows are too few to hold any out")
    folds = CrossValidation(sample, FUSIONS[plan.fusion])
    for total in budgets:
        budget = plan.budget.capped(min(total, MAX_TABLE_BITS) if plan.fusion == "table" else total)
        goal = Goal(budget, plan.objective.seeks_error)
        best = folds.best(goal)
        start = best.family(sample, goal, start)
        maps = best.pick(start)
        sensors = {ranked.columns[j].name: bits_of(level_of) for j, level_of in maps.items()}
        yield Point(
            total, float(best.errors.mean()), _spread(best.errors, sample.totals.sum()), sensors
        )


def _fitted_points(
    classifier: JointClassifier, budgets: list[int], X: Any, y: Any, sample_weight: Any
) -> Iterator[Point]:
    """A network's designs do not grow from one another, so each is fitted on each fold."""
    rows = check_training(X, y, sample_weight, classifier.class_weight)
    kept = slice(None) if rows.kept is None else rows.kept
    weights, folds = np.zeros(rows.frame.rows), np.full(rows.frame.rows, -1)
    weights[kept] = 1.0 if rows.weights is None else rows.weights
    judged = weights.copy()
    judged[kept] *= rows.class_weights[rows.labels]
    folds[kept] = stream("frontier", classifier._seed()).permutation(len(rows.labels)) % FOLDS
    links: dict[str, Any] = {"flip": classifier.flip, "dropout": classifier.dropout}
    for total in budgets:
        classifier.set_params(bits=total)
        errors = np.empty(FOLDS)
        for fold in range(FOLDS):
            model = classifier.fit(X, y, weights * (folds != fold)).model_
            errors[fold] = evaluate(model, X, y, judged * (folds == fold), **links).error
        spent = classifier.fit(X, y, sample_weight).bits_
        sensors = {name: bits for name, bits in spent.items() if bits}
        yield Point(total, float(errors.mean()), _spread(errors, len(rows.labels)), sensors)


def _spread(errors: Floats, rows: float) -> float:
    """The folds' standard error, or the binomial one if so few folds agree by luck."""
    binomial = errors.mean() * (1 - errors.mean()) / rows
    return math.sqrt(max(errors.var(ddof=1) / FOLDS, binomial))


def _checked_tolerance(tolerance: object) -> float:
    if not isinstance(tolerance, Real) or not 0 <= float(tolerance) < 1:
        raise ValueError(f"tolerance is an error, at least 0 and below 1, not {tolerance!r}")
    return float(tolerance)
