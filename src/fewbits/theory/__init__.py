"""Margin losses, f-divergences and the maps between them."""

from fewbits.theory.catalogue import LOSS_NAMES
from fewbits.theory.divergence import Divergence
from fewbits.theory.families import DIVERGENCE_NAMES
from fewbits.theory.loss import DivergenceLike, Loss, LossLike, as_divergence, as_loss

__all__ = [
    "DIVERGENCE_NAMES",
    "LOSS_NAMES",
    "Divergence",
    "DivergenceLike",
    "Loss",
    "LossLike",
    "as_divergence",
    "as_loss",
]
