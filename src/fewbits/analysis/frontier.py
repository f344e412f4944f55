"""How many bits are needed: the held-out performance of whole fits, against the budget."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fewbits.analysis.evaluation import Performance, performance_of
from fewbits.arrays import Floats
from fewbits.checks import real_number, whole_number
from fewbits.data.draws import Draws
from fewbits.data.source import InMemory, Source
from fewbits.data.training import Training
from fewbits.data.weights import Evidence
from fewbits.estimators.intake import Intake
from fewbits.estimators.joint import JointClassifier, request_of
from fewbits.estimators.tables import data_frame, library_of
from fewbits.fitting.joint import Progress, fit_joint
from fewbits.fitting.request import Request
from fewbits.jit import interruptible
from fewbits.model import Model, Value
from fewbits.randomness import stream
from fewbits.search.joint.sample import FOLDS
from fewbits.search.link import Link
from fewbits.threads import one_blas_thread, thread_map

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BUDGETS = (1, 2, 3, 4, 6, 8, 12, 16)

_ENOUGH_OF_A_CLASS = 500  # held-out rows, with which one fold of many rows will do
_OVERLOOKED = 0.25  # the share of a class, below which a reader must be told how little is found


class Point(NamedTuple):
    bits: int
    performance: Performance  # on the held-out rows
    spread: float  # the standard error of the error or, under a target, of the detection
    sensors: dict[str, int]  # the bits that `fit` gives each sensor, on all the rows

    @property
    def error(self) -> float:
        return self.performance.error

    @property
    def detection(self) -> float:
        return self.performance.detection

    @property
    def bought(self) -> str:
        """The sensors as text, with the bits of those that have more than one."""
        names = (f"{name} ({bits})" if bits > 1 else name for name, bits in self.sensors.items())
        return ", ".join(names)


@dataclass(frozen=True, repr=False)
class Frontier:
    """Held-out error at each budget, weighted by any class weights.

    Under a `false_alarm` target, the budgets are ranked by detection instead.
    """

    points: tuple[Point, ...]
    tolerance: float
    false_alarm: float | None = None
    library: str | None = None

    @property
    def positive(self) -> Value | None:
        """The event, of two classes."""
        return self.points[0].performance.positive

    def smallest(self, tolerance: float | None = None) -> int:
        """The smallest budget that is within `tolerance` of the best."""
        margin = self.tolerance if tolerance is None else real_number("tolerance", tolerance, 0, 1)
        losses = np.multiply(self._figures, -1 if self.false_alarm else 1)
        return self.points[np.argmax(losses <= losses.min() + margin)].bits

    def table(self) -> Any:
        """A data frame with a row a budget."""
        rows = [
            {"bits": point.bits, "spent": sum(point.sensors.values()), "error": point.error}
            | {
                name: getattr(point.performance, name)
                for name in ("false_alarm", "detection")
                if self.false_alarm
            }
            | {"spread": point.spread, "sensors": point.bought}
            for point in self.points
        ]
        return data_frame({name: [row[name] for row in rows] for name in rows[0]}, self.library)

    def plot(self) -> "Figure":
        from fewbits.report.frontiers import plot_frontier

        bits, _, spreads, sensors = zip(*self.points, strict=True)
        measure = self._measure + f" of {self.positive}" * bool(self.false_alarm)
        return plot_frontier(bits, self._figures, spreads, sensors, self.smallest(), measure)

    def __repr__(self) -> str:
        heading, enough = f"held-out {self._measure}", self.smallest()
        lines = [f"bits  {heading}  sensors (bits)"]
        for point, figure in zip(self.points, self._figures, strict=True):
            shown = f"{figure:.2%} ± {point.spread:5.2%}"
            lines.append(f"{point.bits:4}  {shown:>{len(heading)}}  {point.bought}")
        lines.append(
            f"The smallest budget within {100 * self.tolerance:g} points of the best is "
            f"{enough} bit{'s' * (enough != 1)}."
            + f" The event is {self.positive!r}."
            * (self.positive is not None)
        )
        chosen = next(point.performance for point in self.points if point.bits == enough)
        for label, row, found in zip(
            chosen.classes, chosen.confusion, chosen.confusion.diagonal(), strict=True
        ):
            if found < _OVERLOOKED * row.sum() and not self.false_alarm:
                finds = f"finds only {found / row.sum():.1%} of" if found else "never finds"
                advice = "weight the classes" + ", or set a false-alarm rate" * (len(row) == 2)
                lines.append(f"Its model {finds} class {label!r}. If that matters, {advice}.")
        return "\n".join(lines)

    @property
    def _measure(self) -> str:
        return "detection" if self.false_alarm else "error"

    @property
    def _figures(self) -> list[float]:
        return [getattr(point, self._measure) for point in self.points]


def frontier(
    X: Any,
    y: Any,
    bits: Iterable[int] = BUDGETS,
    *,
    tolerance: float = 0.005,
    sample_weight: Any = None,
    groups: Any = None,
    progress: Progress | None = None,
    **options: Any,
) -> Frontier:
    """Cross-validate a `JointClassifier` with these `options` at each total budget in `bits`.

    `tolerance` is in units of error, or of detection: 0.005 is half a percentage point.
    """
    budgets = sorted({whole_number("bits", total, 1) for total in np.ravel(np.array(bits, object))})
    if not budgets:
        raise ValueError("bits must list at least one budget")
    tolerance = real_number("tolerance", tolerance, 0, 1)
    request = request_of(classifier := JointClassifier(budgets[-1], **options))
    sample = request.settings.fusion_rows, request.settings.seed
    intake = Intake.of(classifier, (X, y, sample_weight, groups), sample, "joint")
    source, rows, evidence = intake.source, intake.rows, intake.evidence
    _, plan = request.planned(rows, evidence)
    folds, worth = _folds(rows, evidence, request)
    sources: list[Source] = [source, *(InMemory(train) for train, _ in folds)]
    points: list[Point] = []
    for total in budgets:
        if not points or points[-1].bits < plan.budget.total:  # or no more could be spent
            with interruptible(), one_blas_thread():
                fits = thread_map(partial(fit_joint, request=replace(request, bits=total)), sources)
        confusion: Any = sum(
            _tested(fit.model, held_out, plan.links)
            for fit, (_, held_out) in zip(fits[1:], folds, strict=True)
        )
        weighted = evidence.totals * (1 if request.target else evidence.class_weights)
        shares = confusion / np.maximum(confusion.sum(axis=1, keepdims=True), 1e-300)
        performance = Performance(rows.classes, shares * weighted[:, None], False)
        performance = performance.swapped() if intake.is_swapped else performance
        bearing = np.eye(2)[1] if request.target else weighted / weighted.sum()
        variances = shares.diagonal() * (1 - shares.diagonal()) / np.maximum(worth, 1)
        sensors = {name: spent for name, spent in fits[0].model.bits.items() if spent}
        points.append(Point(total, performance, math.sqrt(bearing**2 @ variances), sensors))
        if progress is not None:
            progress(f"tested {total} bits", len(points) / len(budgets))
    return Frontier(tuple(points), tolerance, classifier.false_alarm, library_of(X))


def _folds(
    rows: Training, evidence: Evidence, request: Request
) -> tuple[list[tuple[Training, Training]], Floats]:
    """Each fold's rows to fit and to test, and how many rows of each class the tests are worth."""
    settings = request.settings
    draws = Draws.of(rows, settings.seed)
    counts, rng = draws.by_class, stream("frontier", settings.seed)
    if evidence.worth < settings.fewest_rows or np.sort(counts)[-2] < FOLDS:
        raise ValueError(
            f"there are too few rows to hold any out: class {rows.classes[counts.argmin()]!r} "
            f"has {counts.min():,}"
        )
    is_large = (
        counts.sum() >= FOLDS * settings.held_out_rows
        and counts.min() >= FOLDS * _ENOUGH_OF_A_CLASS
    )
    # A sample of data in parts holds more than its share of a rare class.
    boost = evidence.totals / rows.totals
    left, folds = draws.counts, []
    for fold in range(1 if is_large else FOLDS):
        held = draws.pick(left, (counts + fold) // FOLDS * (counts >= FOLDS), rng)
        train = replace(draws.part(draws.counts - held), class_weights=rows.class_weights * boost)
        left = left - held
        folds.append((train, draws.part(held)))
    tested = (draws.counts - left) * (draws.rows.labels == np.arange(len(counts))[:, None])
    return folds, np.array([draws.worth(own) for own in tested])


def _tested(model: Model, rows: Training, links: Sequence[Link]) -> Floats:
    words = [rows.encoder(model.sensors[j].quantizer)(slice(None)) for j in model.fusion.levels]
    codes = np.reshape(words, (len(words), len(rows.labels))).T.astype(np.int32)
    return performance_of(model, links, codes, rows.labels, rows.weights).confusion
