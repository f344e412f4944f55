"""Everything that can be said about a loss, on one screen."""

from dataclasses import dataclass

import numpy as np

from fewbits.arrays import Floats
from fewbits.theory.calibration import calibration, overshoot, zero_one_class
from fewbits.theory.conditions import bayes_curve, is_affine
from fewbits.theory.loss import Loss, LossLike, as_loss
from fewbits.theory.ranking import Counterexample, counterexample, equivalence, equivalent
from fewbits.theory.shape import Verdict, continuity, convexity

# One well-known member of each class in the catalogue.
_CLASSES = {
    "hinge": "variational",
    "exponential": "hellinger",
    "logistic": "capacitory",
    "least_squares": "triangular",
    "symmetric_kl": "symmetric_kl",
}
_ETAS = np.array([0.5, 0.6, 0.75, 0.9, 0.99, 1])


@dataclass(frozen=True)
class Diagnosis:
    """The verdicts on a loss. Printing it gives a summary.

    `equivalent_to` is a catalogue loss that ranks quantizers alike, if there is one. In
    `counterexample` the loss prefers the first quantizer although the second errs less.
    """

    loss: Loss
    convex: Verdict
    a1: Verdict
    a2: Verdict
    a3: Verdict
    jointly_consistent: Verdict
    equivalent_to: str | None
    counterexample: Counterexample | None

    @property
    def calibrated(self) -> Verdict:
        """Condition A1."""
        return self.a1

    @property
    def continuous(self) -> Verdict:
        """Condition A2."""
        return self.a2

    def __str__(self) -> str:
        loss, divergence = self.loss, self.loss.divergence
        like = self.equivalent_to
        rows = [
            ("loss", loss.name),
            ("convex", _answer(self.convex)),
            ("calibrated (A1)", _answer(self.a1)),
            ("continuous (A2)", _answer(self.a2)),
            ("overshoot is cheap (A3)", _answer(self.a3)),
            ("jointly consistent", _answer(self.jointly_consistent)),
            *self._cost_of_inconsistency(),
            ("equivalent to", f"{like} ({_CLASSES[like]} divergence)" if like else "no named loss"),
            ("bounded below", "no: f is coercive" if divergence.is_coercive else "yes"),
            ("β₁, u*, β₂", _row([divergence.beta1, divergence.fixed_point, divergence.beta2])),
            ("", ""),
            ("posterior η", _row(_ETAS)),
            ("link", _row(loss.link(_ETAS))),
            ("Bayes risk H(η)", _row(loss.bayes_risk(_ETAS))),
            ("ψ(2η − 1)", _row(loss.psi_transform(2 * _ETAS - 1))),
        ]
        return _lines(rows)

    def _cost_of_inconsistency(self) -> list[tuple[str, str]]:
        if self.counterexample is None:
            return []
        pairs = self.counterexample.first, self.counterexample.second
        chosen, better = (np.minimum(*pair).sum() for pair in pairs)
        return [("", f"it can pick a quantizer with error {chosen:.4g} over one with {better:.4g}")]


def diagnose(loss: LossLike) -> Diagnosis:
    """Test convexity, conditions A1 to A3 and joint consistency, with a witness for each "no"."""
    loss = as_loss(loss)
    margins, generator = loss.margins, loss.divergence.generator
    calibrated, tent = calibration(margins), zero_one_class(generator)
    like = next((name for name in _CLASSES if equivalent(loss, Loss.named(name))), None)
    disagrees = not (tent or like == "hinge" or is_affine(bayes_curve(generator)))
    return Diagnosis(
        loss,
        convex=convexity(margins.table, "φ"),
        a1=calibrated,
        a2=continuity(margins.table),
        a3=overshoot(margins),
        jointly_consistent=tent if calibrated else calibrated,
        equivalent_to=like,
        counterexample=counterexample(loss, "zero_one") if disagrees else None,
    )


def compare(first: LossLike, second: LossLike) -> str:
    """Say in words whether two losses are equivalent, with the constants or a counterexample."""
    one, two = as_loss(first), as_loss(second)
    rows = [("loss 1", one.name), ("loss 2", two.name)]
    for label, flag in [
        ("convex", "is_convex"),
        ("calibrated", "is_calibrated"),
        ("jointly consistent", "is_jointly_consistent"),
    ]:
        rows.append((label, ", ".join("yes" if getattr(x, flag) else "no" for x in (one, two))))
    if tie := equivalence(one, two):
        relation = f"f₁(u) = {tie.c:.6g}·f₂(u) {tie.a:+.6g}·u {tie.b:+.6g}"
        return _lines([*rows, ("equivalent", f"yes: {relation}")])
    if any(is_affine(bayes_curve(loss.divergence.generator)) for loss in (one, two)):
        return _lines([*rows, ("equivalent", "no: one of them gives all quantizers the same risk")])
    example = counterexample(one, two)
    rows += [
        ("equivalent", "no: they rank these two quantizers in opposite order"),
        ("", ""),
        ("reading x", _row([1, 2, 3, 4])),
        ("P(x, positive)", _row(example.mu)),
        ("P(x, negative)", _row(example.pi)),
        ("", ""),
        ("quantizer", f"{'1|2|3,4':<11}1,2|3|4"),
    ]
    for label, loss in [("risk 1", one), ("risk 2", two), ("error", Loss.named("zero_one"))]:
        rows.append((label, _row([loss.risk(*example.first), loss.risk(*example.second)], 6)))
    return _lines(rows)


def _answer(verdict: Verdict) -> str:
    return "yes" if verdict else f"no: {verdict.reason}"


def _row(values: Floats | list[float], digits: int = 4) -> str:
    return " ".join(f"{value + 0.0:<10.{digits}g}" for value in values)


def _lines(rows: list[tuple[str, str]]) -> str:
    return "\n".join(f"{label:<25}{text}".rstrip() for label, text in rows)
