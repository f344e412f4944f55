"""`fewbits show`."""

from fewbits.cli.options import ModelFile
from fewbits.cli.terminal import say


def command(model: ModelFile) -> None:
    """Print a saved model: its sensors, their bits and their levels."""
    from fewbits.model import load

    say(load(model))
