"""The parameters that the joint and the stream classifier share, as a fit takes them."""

from typing import Any

from fewbits.checks import seed_of
from fewbits.fitting.request import Request, Target
from fewbits.search.link import Rates
from fewbits.theory import as_loss


def shared_request(asked: Any, flip: Rates = 0.0, target: Target | None = None) -> Request:
    return Request(
        asked.bits,
        asked.levels,
        as_loss(asked.loss),
        asked.fusion,
        asked.categorical,
        asked.sensors,
        flip,
        asked.dropout,
        target,
        asked._settings._replace(seed=seed_of(asked.random_state)),
    )
