"""Fit a network: nodes with several columns, noisy links, a false-alarm rate."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from msgspec import structs
from scipy.special import logit

from fewbits.analysis.evaluation import received_scores
from fewbits.arrays import Bytes, Ints
from fewbits.fitting import passes
from fewbits.fitting.alarms import HeldOut, Proof
from fewbits.fitting.assembly import fusion_over, model_of
from fewbits.fitting.columns import Column
from fewbits.fitting.joint import Progress
from fewbits.fitting.nodes import NodeColumn, encoded, silent_sensor
from fewbits.fitting.ranking import Ranked, resampled
from fewbits.model import Calibration, GroupQuantizer, Model, Quantizer
from fewbits.search.fusion.rules import Rule, Split, Tuning, fit_rule
from fewbits.search.joint.sample import Maps
from fewbits.search.network.design import NetworkPlan
from fewbits.search.network.ladder import Ladder, less_threshold
from fewbits.search.network.network import Network
from fewbits.search.network.tilting import in_proportion
from fewbits.search.patterns import Patterns, patterns_of

_REFINING_ROWS = 200_000
_FINAL_EFFORT = 4
_RISK_DRAWS = 100_000


class FittedNetwork(NamedTuple):
    model: Model
    risk: float
    proof: Proof | None


@dataclass(frozen=True)
class _Senders:
    """A network of only the sensors that send something, and their way back to the data."""

    network: Network
    sensors: list[int]  # each one's place in the model
    columns: list[Column | NodeColumn]

    def quantizers(self, maps: Maps) -> list[Quantizer]:
        """The quantizers that send the words of these maps' symbols."""
        sample, quantizers = self.network.sample, []
        for i, level_of in maps.items():
            words = self.network.channels[i].words
            masses = np.bincount(sample.ranks[i], sample.weights, sample.sizes[i]).astype(
                np.float64
            )
            quantizer = self.columns[i].quantizer(words[level_of].astype(np.uint8), masses)
            quantizers.append(_with_levels(quantizer, len(words)))
        return quantizers

    def symbols(self, words: Sequence[Ints], rows: int) -> Bytes:
        symbols = np.empty((rows, len(words)), np.uint8)
        for place, (i, sent) in enumerate(zip(self.network.maps, words, strict=True)):
            symbols[:, place] = np.argsort(self.network.channels[i].words)[sent]
        return symbols

    def received(self, words: Patterns) -> Patterns:
        """What arrives from patterns of words."""
        sent = replace(words, codes=self.symbols(list(words.codes.T), len(words.codes)))
        return self.network.received(sent, _FINAL_EFFORT)


def fit_network(
    ranked: Ranked,
    whole: Ranked,
    names: Sequence[str],
    plan: NetworkPlan,
    held_out: HeldOut | None,
    progress: Progress,
) -> FittedNetwork:
    """`ranked` holds the rows to design on, and `whole` those and any that are held out."""
    progress("searching for quantizers", 0.1)
    network, tuning = plan.design(
        ranked.sample, lambda done: progress("searching for quantizers", done)
    )
    senders = _senders(network, plan, ranked)
    if not ranked.is_whole and network.maps and (network.is_small or not tuning.trees):
        progress("refining the cuts on more rows", 0.8)
        senders = _refined(ranked, senders, plan, tuning)
    progress("fitting the fusion rule", 0.9)
    network, proof = senders.network, None
    rule, patterns = _fitted_rule(ranked, senders, plan, tuning)
    if held_out is None:
        rule, knots, _ = plan.plan.discriminant(rule, patterns)
        maps, calibration = network.maps, Calibration(*(tuple(k.tolist()) for k in knots))
    else:
        maps, rule, proof = _at_rate(senders, rule, held_out)
        calibration = Calibration()
    used = [senders.sensors[i] for i in maps]
    sending = dict(zip(used, senders.quantizers(maps), strict=True))
    quantizers = {
        name: sending[j] if j in sending else silent_sensor(plan.columns[j], ranked)
        for j, name in enumerate(names)
    }
    sent = passes.tally(whole, list(sending.values())).whole
    fusion = fusion_over(rule, used, [network.channels[i] for i in maps])
    model = model_of(whole, plan.plan.objective.name, quantizers, used, sent, fusion, calibration)
    risk = _risk(model, plan, sent, used, ranked.sample.seed)
    progress("done", 1.0)
    return FittedNetwork(model, risk, proof)


def _senders(network: Network, plan: NetworkPlan, ranked: Ranked) -> _Senders:
    columns = [
        NodeColumn.of(network.local_rules[j], plan.columns[j], ranked)
        if j in network.local_rules
        else ranked.columns[plan.columns[j][0]]
        for j in network.maps
    ]
    return _Senders(network.renumbered(), list(network.maps), columns)


def _refined(ranked: Ranked, senders: _Senders, plan: NetworkPlan, tuning: Tuning) -> _Senders:
    rankers = [column.ranks for column in senders.columns]
    larger = resampled(ranked, rankers, senders.network.sample.sizes, _REFINING_ROWS)
    network = plan.among(senders.sensors).refined(senders.network, tuning, larger)
    return replace(senders, network=network)


def _fitted_rule(
    ranked: Ranked, senders: _Senders, plan: NetworkPlan, tuning: Tuning
) -> tuple[Rule, Patterns]:
    """The fusion in log-odds, from every row, and what it receives from them."""
    network, seed = senders.network, ranked.sample.seed
    if ranked.is_whole or not network.maps:
        patterns = network.received(patterns_of(network.sample, network.maps), _FINAL_EFFORT)
        return fit_rule(patterns, tuning, seed), patterns
    whole, split, _ = passes.tally(ranked, senders.quantizers(network.maps))
    factors = in_proportion(whole.masses.sum(axis=1), network.sample.totals)[:, None]
    patterns, *parts = (senders.received(p.weighted(p.masses * factors)) for p in (whole, *split))
    return plan.plan.rule_for(Split(*parts), patterns, seed), patterns


def _at_rate(senders: _Senders, rule: Rule, held_out: HeldOut) -> tuple[Maps, Rule, Proof]:
    """The detector that the held-out negatives allow, with its threshold moved to zero."""
    ladder, rows = Ladder(senders.network, rule, held_out.aim), held_out.rows

    def encode(shift: float) -> Bytes:
        quantizers = senders.quantizers(ladder.maps(shift))
        return senders.symbols([encoded(each, rows) for each in quantizers], len(rows.labels))

    detector, proof = held_out.choose(ladder, encode)
    if math.isinf(detector.threshold):
        warnings.warn(
            f"no detector could be shown to keep to false_alarm={held_out.target.rate:g}, so the "
            "model never raises an alarm: allow more bits or a higher rate, or give more negatives",
            stacklevel=4,
        )
        return {}, Rule((), logit(np.full((1, 1), min(held_out.target.rate, 0.25)))), proof
    return ladder.maps(detector.shift), less_threshold(rule, detector.threshold), proof


def _with_levels(quantizer: Quantizer, levels: int) -> Quantizer:
    """Count the words that are never sent too, since a flipped bit can make them."""
    if isinstance(quantizer, GroupQuantizer):
        return structs.replace(quantizer, output=structs.replace(quantizer.output, levels=levels))
    return structs.replace(quantizer, levels=levels)


def _risk(model: Model, plan: NetworkPlan, sent: Patterns, used: list[int], seed: int) -> float:
    """The expected loss over the links."""
    codes = sent.codes[:, [used.index(j) for j in model.fusion.levels]]
    received, scores = received_scores(
        model, list(plan.links), codes, sent.masses, draws=_RISK_DRAWS, seed=seed
    )
    scores = scores.T if len(model.classes) == 2 else np.pad(scores, ((0, 0), (1, 0))).T
    losses, held = plan.plan.objective.losses(scores), received.masses > 0
    return float(losses[held] @ received.masses[held] / received.masses.sum())
