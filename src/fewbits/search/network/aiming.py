"""Bring a network to its best detection rate at one false-alarm rate."""

from dataclasses import dataclass, replace

import numpy as np

from fewbits.search.fusion.rules import Tuning, fit_rule
from fewbits.search.joint.sample import FOLDS, Sample
from fewbits.search.network.descent import SHARP, Descent
from fewbits.search.network.ladder import Ladder, less_threshold
from fewbits.search.network.network import Network
from fewbits.search.network.tilting import in_proportion, tilt_for, tilted

_SHARP_ROUNDS = 3


@dataclass(frozen=True)
class Aim:
    rate: float
    untilted: Sample
    tuning: Tuning

    def retilted(self, network: Network) -> Network:
        """The network with the tilt that its own fusion asks for."""
        level = replace(network, sample=replace(network.sample, weights=self.untilted.weights))
        rule = fit_rule(level.patterns, self.tuning, self.untilted.seed)
        tilt = tilt_for(rule, level.patterns, self.rate)
        return replace(network, sample=tilted(level.sample, tilt))

    def reached(self, network: Network, descent: Descent) -> Network:
        """Descend under a better tilt, and then on the detections at one threshold."""
        first = self._ladder(network)
        again = descent.judged(self.retilted(first.shifted()), self.tuning)
        ladders = [first, self._ladder(descent.descend(again, 2).network)]
        ladder = max(ladders, key=lambda ladder: ladder.detection)
        sharp = replace(descent, nodes={}, sharpness=SHARP)
        for _ in range(_SHARP_ROUNDS if ladder.is_coarse else 0):
            if not ladder.detection:
                break
            ladders.append(ladder := self._ladder(_sharpened(ladder, sharp)))
        return max(ladders, key=lambda ladder: ladder.detection).shifted()

    def _ladder(self, network: Network) -> Ladder:
        rule = fit_rule(network.patterns, self.tuning, self.untilted.seed)
        return Ladder(network, rule, self.rate)


def _sharpened(ladder: Ladder, descent: Descent) -> Network:
    """With the patterns that raise an alarm fixed, trade at one price at every cut."""
    network = replace(ladder.network, maps=ladder.maps(ladder.aimed.shift))
    sample = network.sample
    factors = in_proportion(sample.totals, np.array([ladder.price, 1.0]))
    network = replace(
        network, sample=replace(sample, weights=sample.weights * factors[sample.labels])
    )
    return descent.swept(network, [less_threshold(ladder.rule, ladder.aimed.threshold)] * FOLDS)
