"""Hold rows out of a fit, and let them choose how readily its model raises an alarm."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.special import betaincinv, logit

from fewbits.arrays import Floats, summed
from fewbits.data.draws import Draws
from fewbits.data.source import InMemory, Source
from fewbits.data.training import Training
from fewbits.fitting.finisher import Finished, Finisher, levels_sent
from fewbits.fitting.ranking import sample_of
from fewbits.fitting.request import Target
from fewbits.model import Alarms
from fewbits.randomness import stream
from fewbits.search.fusion.discriminants import Discriminant
from fewbits.search.fusion.rules import Rule
from fewbits.search.joint.sample import Ranking
from fewbits.search.network.alarms import alarm_networks, improved, priced_ladder, softened
from fewbits.search.network.ladder import Detector, Ladder
from fewbits.search.network.network import Network
from fewbits.search.settings import Settings
from fewbits.search.transmission import simulated

_LEAST_SHARE, _LARGEST_SHARE = 0.5, 0.75  # of the negatives, to hold out
_ENOUGH_ALARMS = 1000  # more negatives than yield this many would narrow the margin little
_FEWEST_DRAWN, _MOST_DRAWN = 100_000, 1_000_000  # to hold out, where there are that many
_MATCH = 0.95  # of the proven detections; a backup below this is not worth improving
_ROUNDING = 1e-8  # a model's score may differ from its rule's by less than this


@dataclass(frozen=True)
class HeldOut:
    """Each class's rows, and how many they are worth."""

    target: Target
    negatives: Training
    positives: Training
    size: float
    positive_size: float

    def aim(self, confidence: float) -> float:
        """The rate that a detector which just passes will typically have."""
        alarms = np.arange(1.0, self.target.rate * self.size + 1)
        most = np.count_nonzero(_highest_rate(alarms, self.size, confidence) <= self.target.rate)
        return float(_highest_rate(float(most), self.size, 0.5))


def hold_out(source: Source, target: Target, settings: Settings) -> tuple[Source, HeldOut]:
    """Rows to design on, negatives that prove the rate, and positives that show the detection."""
    needed = _negatives_needed(target.rate, target.confidence)
    most = max(min(max(_ENOUGH_ALARMS / target.rate, _FEWEST_DRAWN), _MOST_DRAWN), 2 * needed)
    # A sample keeps an eighth of its size for a rare class.
    per_negative = min(source.class_rows.sum() / source.class_rows[0], 8)
    rows = source.sample(int(min(2 * most * per_negative, 2**62)), settings.seed)
    draws = Draws.of(rows, settings.seed)
    (total, positives), is_negative = draws.by_class.tolist(), draws.rows.labels == 0
    worth = draws.worth(draws.counts * is_negative)
    count = min(max(total * _LEAST_SHARE, total - settings.design_negatives), most)
    count = min(math.ceil(max(count, needed * total / worth)), int(total * _LARGEST_SHARE))
    shown = min(int(positives * settings.held_positives), 4 * _ENOUGH_ALARMS)
    held = draws.pick(draws.counts, [count, shown], stream("held out", settings.seed))
    sides = held * is_negative, held * ~is_negative
    if draws.worth(sides[0]) < needed:
        raise ValueError(
            f"too few negatives (class {rows.classes[0]!r}) for false_alarm={target.rate:g} at "
            f"confidence={target.confidence:g}: it takes at least "
            f"{math.ceil(needed / _LARGEST_SHARE):,}, of which {needed:,} are held out, and "
            + (
                f"there are {total:,}"
                if worth == total
                else f"their weights are worth {worth:,.0f}"
            )
        )
    held_out = HeldOut(target, *map(draws.part, sides), *map(draws.worth, sides))  # type: ignore[arg-type]
    return InMemory(draws.part(draws.counts - held)), held_out


def proven_detector(finisher: Finisher, held_out: HeldOut) -> tuple[Finished, Alarms]:
    """The detector that finds most, of those that the held-out negatives prove.

    A design for the rate can fail its test by luck, with no quieter detector near it. So the plain
    design is tested too, and the two share the risk of a false proof.
    """
    ranked, (rate, confidence) = finisher.ranked, held_out.target
    spare = (1 - confidence) * ranked.sample.settings.backup_share
    if not spare or held_out.size < _negatives_needed(rate, 1 - spare):
        spare = 0.0
    aimed, plain = alarm_networks(finisher.plan, ranked.sample, held_out.aim(confidence + spare))
    found, least = [], 0.0
    for network, sure in [(aimed, confidence + spare), (plain, 1 - spare)][: 1 + bool(spare)]:
        network = _on_more_rows(finisher, network, held_out.aim(sure))
        ladder = priced_ladder(network, held_out.aim(sure))
        if ladder.detection >= least:  # or it is no match for the one that is already proven
            ladder = improved(finisher.plan, ladder)
            found.append((ladder, *_loudest_proven(finisher, ladder, held_out, sure)))
            least = _MATCH * ladder.rates(found[-1][1])[1]
    positives = ranked.rows.subset(np.flatnonzero(ranked.rows.labels))
    ladder, detector, alarms = max(
        found, key=lambda own: _alarms(finisher, own[0], positives)(own[1])
    )
    detected = _alarms(finisher, ladder, held_out.positives)(detector) * held_out.positive_size
    proof = Alarms(
        rate, confidence, held_out.size, alarms, held_out.positive_size, round(detected, 6)
    )
    network, rule = (
        replace(ladder.network, maps=ladder.maps(detector.shift)),
        ladder.rule.less(detector.threshold),
    )
    if math.isinf(detector.threshold):
        warnings.warn(
            f"no detector could be shown to keep to false_alarm={rate:g}, so the model never "
            "raises an alarm: allow more bits or a higher rate, or give more negatives",
            stacklevel=4,
        )
        network, rule = replace(network, maps={}), Rule((), logit(np.full((1, 1), min(rate, 0.25))))
    discriminant = Discriminant(rule, (np.zeros(1), np.zeros(1)), math.nan, math.nan)
    return Finished(network, rule, network.patterns, discriminant, None), proof


def _on_more_rows(finisher: Finisher, network: Network, rate: float) -> Network:
    """Few rows of a sample lie near a low rate, so take a larger one, of the sensors in use."""
    ranked, sample = finisher.ranked, network.sample
    if ranked.is_whole or not network.maps:
        return network
    rows = ranked.source.sample(sample.settings.fusion_rows, sample.settings.seed)
    unused = Ranking(np.zeros(len(rows.labels), np.uint16), 2)
    columns = [
        Ranking(finisher.cells(network, j).of(rows), size) if j in network.maps else unused
        for j, size in enumerate(sample.sizes)
    ]
    larger = sample_of(rows, columns, ranked.evidence, sample.settings)
    return replace(network, sample=softened(larger, rate, network.maps))


def _loudest_proven(
    finisher: Finisher, ladder: Ladder, held_out: HeldOut, confidence: float
) -> tuple[Detector, float]:
    """Detectors are tested in a fixed order up to the first failure, which costs no confidence."""
    share, best = _alarms(finisher, ladder, held_out.negatives), (Detector(0.0, math.inf), 0.0)
    for detector in ladder.detectors():
        alarms = round(share(detector) * held_out.size, 6)
        if _highest_rate(alarms, held_out.size, confidence) > held_out.target.rate:
            break
        best = detector, alarms
    return best


def _alarms(finisher: Finisher, ladder: Ladder, rows: Training) -> Callable[[Detector], float]:
    """Gives the share of these rows that raise an alarm, each sent once over the links."""
    weights = np.ones(len(rows.labels)) if rows.weights is None else rows.weights

    @cache
    def tail(shift: float) -> tuple[Floats, Floats]:
        network = replace(ladder.network, maps=ladder.maps(shift))
        words = [rows.encoder(each)(slice(None)) for each in finisher.quantizers(network)]
        sent = levels_sent(network, np.reshape(words, (len(words), len(weights))).T)
        arrived = simulated(sent, network.matrices, stream("links", network.sample.settings.seed))
        scores, which = np.unique(-ladder.rule(arrived)[0], return_inverse=True)
        return scores, np.append(0.0, np.cumsum(summed(which, weights / weights.sum())))

    def share(detector: Detector) -> float:
        scores, above = tail(detector.shift)
        return float(above[scores.searchsorted(_ROUNDING - detector.threshold)])

    return share


def _negatives_needed(rate: float, confidence: float) -> int:
    """The fewest held-out negatives that prove a rate, if none of them raises an alarm."""
    return math.ceil(math.log1p(-confidence) / math.log1p(-rate))


def _highest_rate(alarms: float | Floats, negatives: float, confidence: float) -> Floats:
    """The Clopper-Pearson upper bound on the rate behind so many alarms."""
    return np.asarray(betaincinv(alarms + 1, np.maximum(negatives - alarms, 1e-9), confidence))
