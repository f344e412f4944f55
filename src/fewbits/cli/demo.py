"""`fewbits demo`."""

from fewbits.cli.progress import showing_progress
from fewbits.cli.terminal import say


def command() -> None:
    """See the joint fit beside bin-then-fit, on real data."""
    from fewbits.analysis.demo import run_demo

    with showing_progress() as progress:
        demo = run_demo(progress)
    say(demo)
