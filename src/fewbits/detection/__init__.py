"""Design a sensor network from known distributions.

Throughout, an array of masses has the negative class in row 0 and the positive class in row 1,
each conditional on its class, and `llr` is the log-likelihood ratio of positive to negative.
"""

from fewbits.detection.designing import design
from fewbits.detection.result import DecisionRates, Design, Roc

__all__ = ["DecisionRates", "Design", "Roc", "design"]
