"""Time the general path on functions it has never seen, and measure its error.

    python benchmarks/theory.py [--figure docs/images/consistency.png]

No other library derives these objects from a loss, so the peer is what one would write instead:
SciPy's scalar minimiser, once for each η.
"""

import argparse
import subprocess
import sys
import time

import numpy as np
from scipy.optimize import minimize_scalar

from fewbits.theory import LOSS_NAMES, Loss, diagnose

ETAS = np.linspace(0, 1, 16_385)
PEER_ETAS = ETAS[64::128]


def timed(call):
    start = time.perf_counter()
    result = call()
    return result, 1e3 * (time.perf_counter() - start)


def peer_risk(phi, eta):
    return minimize_scalar(lambda m: eta * phi(m) + (1 - eta) * phi(-m), bounds=(-50, 50)).fun


def measure(name):
    """Rescale a catalogue loss, so that the answer is known but no shortcut applies."""
    known = Loss.named(name)

    def phi(margin):
        return 1.7 * known(0.83 * margin) + 0.4

    def error(risks, eta):
        finite = np.isfinite(risks)
        return np.abs(risks[finite] - 1.7 * known.bayes_risk(eta[finite]) - 0.4).max()

    _, diagnosis = timed(lambda: str(diagnose(phi)))
    loss = Loss(phi)
    risks, table = timed(lambda: loss.bayes_risk(ETAS))
    peer_risks, peer = timed(lambda: np.array([peer_risk(phi, eta) for eta in PEER_ETAS]))
    peer *= ETAS.size / PEER_ETAS.size
    print(
        f"{name:<18}{diagnosis:>13.0f}{table:>9.0f}{error(risks, ETAS):>9.0e}"
        f"{peer:>10.0f}{error(peer_risks, PEER_ETAS):>13.0e}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--figures", help="draw the consistency figures in this folder instead")
    if folder := parser.parse_args().figures:
        from fewbits.estimators.consistency import SMOOTH_BOUNDARY, consistency_curves

        sizes = [300, 3000, 30_000, 300_000]
        growing = consistency_curves(
            ["hinge"], SMOOTH_BOUNDARY, sizes=sizes, repeats=3, bits="auto"
        )
        for figure, curves in {"consistency": consistency_curves(), "growing": growing}.items():
            curves.plot().savefig(f"{folder}/{figure}.png", dpi=110)
            for name, excess in curves.excess.items():
                print(f"{figure}, {name:<15}", excess.mean(axis=1).round(4))
        return
    print(f"H at {ETAS.size:,} values of η; SciPy's time is scaled up from {PEER_ETAS.size}")
    print(
        f"{'loss':<18}{'diagnosis ms':>13}{'H ms':>9}{'error':>9}{'SciPy ms':>10}{'its error':>13}"
    )
    for name in LOSS_NAMES:
        measure(name)
    command = [sys.executable, "-m", "fewbits", "loss", "log(1 + exp(-m))"]
    _, whole = timed(lambda: subprocess.run(command, check=True, capture_output=True))
    print(f"fewbits loss, with start-up: {whole:.0f} ms")


if __name__ == "__main__":
    main()
