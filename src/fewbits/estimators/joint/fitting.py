"""Run a plan on ranked rows, and return the model."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from fewbits.estimators.joint import passes
from fewbits.estimators.joint.assembly import fusion_of
from fewbits.estimators.joint.ranking import Ranked
from fewbits.model import Calibration, Model, Quantizer, Sensor
from fewbits.search.joint.patterns import Patterns, patterns_of
from fewbits.search.joint.plan import Plan
from fewbits.search.joint.rules import fit_rule

Progress: TypeAlias = Callable[[str, float], None]  # takes the stage and the fraction done


class Fitted(NamedTuple):
    model: Model
    risk: float


def fit_joint(ranked: Ranked, plan: Plan, progress: Progress) -> Fitted:
    sample, is_exact = ranked.sample, True
    progress("searching for quantizers", 0.1)
    maps, recipe = plan.design(sample, lambda done: progress("searching for quantizers", done))
    if maps and not ranked.is_whole:
        progress("refining the cuts on every row", 0.8)
        rows = float(np.sum(ranked.factors * ranked.source.class_totals))
        maps = passes.refined_cuts(ranked, plan.cut_moves(sample, maps, recipe, rows))
    quantizers = ranked.quantizers(maps)
    progress("fitting the fusion rule", 0.9)
    if ranked.is_whole:
        patterns = patterns_of(sample, maps)
        rule = fit_rule(patterns, recipe, sample.seed)
    else:
        patterns, split, is_exact = passes.tally(ranked, [quantizers[j] for j in maps])
        rule = plan.rule_for(split, patterns, sample.seed)
    discriminant = plan.discriminant(rule, patterns)
    scores, log_odds = (tuple(knots.tolist()) for knots in discriminant.knots)
    frame = ranked.rows.frame
    model = Model(
        kind="joint",
        classes=ranked.rows.classes,
        columns=frame.names,
        named=frame.named,
        target=ranked.rows.target,
        loss=plan.objective.name,
        sensors=_sensors(ranked, quantizers, list(maps), patterns),
        fusion=fusion_of(discriminant.rule, list(maps)),
        calibration=Calibration(scores, log_odds),
    )
    risk = discriminant.risk if is_exact else passes.mean_risk(ranked, model, plan.objective)
    progress("done", 1.0)
    return Fitted(model, risk)


def _sensors(
    ranked: Ranked, quantizers: Sequence[Quantizer], used: list[int], patterns: Patterns
) -> tuple[Sensor, ...]:
    """Each sensor with the sample weight, free of class weights, that its levels sent."""
    totals = ranked.source.class_totals
    masses = patterns.masses * (totals / np.maximum(patterns.masses.sum(axis=1), 1e-300))[:, None]
    sensors = []
    for j, (column, quantizer) in enumerate(zip(ranked.columns, quantizers, strict=True)):
        sent = totals[None]
        if j in used:
            codes = patterns.codes[:, used.index(j)]
            sent = np.transpose([np.bincount(codes, row, quantizer.levels) for row in masses])
        tidy = tuple(tuple(float(f"{mass:.10g}") for mass in level) for level in sent)
        sensors.append(Sensor(column.name, quantizer, tidy))
    return tuple(sensors)
