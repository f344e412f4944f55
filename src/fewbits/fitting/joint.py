"""Run a plan on ranked rows, and return the model."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from fewbits.fitting import passes
from fewbits.fitting.assembly import fusion_of, model_of
from fewbits.fitting.ranking import Ranked
from fewbits.model import Calibration, Model
from fewbits.search.fusion.rules import fit_rule
from fewbits.search.joint.plan import Plan
from fewbits.search.patterns import patterns_of

Progress: TypeAlias = Callable[[str, float], None]  # takes the stage and the fraction done


class Fitted(NamedTuple):
    model: Model
    risk: float


def fit_joint(ranked: Ranked, plan: Plan, progress: Progress) -> Fitted:
    sample, is_exact = ranked.sample, True
    progress("searching for quantizers", 0.1)
    maps, tuning = plan.design(sample, lambda done: progress("searching for quantizers", done))
    if maps and not ranked.is_whole:
        progress("refining the cuts on every row", 0.8)
        rows = float(np.sum(ranked.factors * ranked.source.class_totals))
        maps = passes.refined_cuts(ranked, plan.cut_moves(sample, maps, tuning, rows))
    quantizers = ranked.quantizers(maps)
    progress("fitting the fusion rule", 0.9)
    if ranked.is_whole:
        patterns = patterns_of(sample, maps)
        rule = fit_rule(patterns, tuning, sample.seed)
    else:
        patterns, split, is_exact = passes.tally(ranked, [quantizers[j] for j in maps])
        rule = plan.rule_for(split, patterns, sample.seed)
    discriminant = plan.discriminant(rule, patterns)
    calibration = Calibration(*(tuple(knots.tolist()) for knots in discriminant.knots))
    named = dict(zip(ranked.rows.frame.names, quantizers, strict=True))
    fusion = fusion_of(discriminant.rule, list(maps))
    model = model_of(ranked, plan.objective.name, named, list(maps), patterns, fusion, calibration)
    risk = discriminant.risk if is_exact else passes.mean_risk(ranked, model, plan.objective)
    progress("done", 1.0)
    return Fitted(model, risk)
