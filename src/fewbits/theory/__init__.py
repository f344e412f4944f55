"""Margin losses, f-divergences, the maps between them, and comparisons and bounds."""

from fewbits.theory.blackwell import Dominance, dominates
from fewbits.theory.bounds import (
    Bound,
    Rules,
    cut_rules,
    excess_error_bound,
    learning_bound,
    sample_size,
)
from fewbits.theory.catalogue import LOSS_NAMES
from fewbits.theory.diagnosis import Diagnosis, compare, diagnose
from fewbits.theory.divergence import Divergence
from fewbits.theory.families import DIVERGENCE_NAMES
from fewbits.theory.fitted import dominates_on, model_bound, model_rules
from fewbits.theory.loss import DivergenceLike, Loss, LossLike, as_divergence, as_loss
from fewbits.theory.ranking import (
    Counterexample,
    Equivalence,
    counterexample,
    equivalence,
    equivalent,
)
from fewbits.theory.shape import Verdict

__all__ = [
    "DIVERGENCE_NAMES",
    "LOSS_NAMES",
    "Bound",
    "Counterexample",
    "Diagnosis",
    "Divergence",
    "DivergenceLike",
    "Dominance",
    "Equivalence",
    "Loss",
    "LossLike",
    "Rules",
    "Verdict",
    "as_divergence",
    "as_loss",
    "compare",
    "counterexample",
    "cut_rules",
    "diagnose",
    "dominates",
    "dominates_on",
    "equivalence",
    "equivalent",
    "excess_error_bound",
    "learning_bound",
    "model_bound",
    "model_rules",
    "sample_size",
]
