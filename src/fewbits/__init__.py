"""Decide from a few bits: quantizers and a fusion rule, learned together."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fewbits.model import Model as Model
    from fewbits.model import load as load

# Imported on first use, so that predicting never pays for Numba or scikit-learn.
_HOMES = {
    "Binner": "fewbits.estimators.binner",
    "JointClassifier": "fewbits.estimators.joint",
    "Model": "fewbits.model",
    "Scorecard": "fewbits.estimators.scorecard",
    "design": "fewbits.detection",
    "evaluate": "fewbits.analysis.evaluation",
    "frontier": "fewbits.analysis.frontier",
    "load": "fewbits.model",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fewbits' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(_HOMES[name]), name)
    return value


def __dir__() -> list[str]:
    return __all__
