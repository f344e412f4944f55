"""Losses as values, formulas, input checks, the command and the plots."""

import copy
import pickle
import subprocess
import sys

import numpy as np
import pytest

from fewbits.cli.app import main
from fewbits.report.losses import plot_losses
from fewbits.theory import LOSS_NAMES, Divergence, Loss, as_divergence, as_loss


def quadratic(x):
    return (1 - x) ** 2


@pytest.mark.parametrize(
    ("make", "text"),
    [
        (lambda: Loss.named("hinge"), "Loss.named('hinge')"),
        (lambda: Loss.parse(" exp(-m)\n"), "Loss.parse('exp(-m)')"),
        (lambda: Loss(quadratic), "Loss(quadratic)"),
        (lambda: Divergence(quadratic), "Divergence(quadratic)"),
        (lambda: Divergence.named("iv"), "Divergence.named('symmetric_kl')"),
        (lambda: Loss.named("ramp").divergence, "Loss.named('ramp').divergence"),
        (lambda: Divergence.named("js").loss(), "Divergence.loss(Divergence.named('capacitory'))"),
    ],
)
def test_values(make, text):
    value = make()
    assert repr(value) == text
    assert len({value, make(), copy.deepcopy(value), pickle.loads(pickle.dumps(value))}) == 1
    assert value != Loss.named("logistic")
    with pytest.raises(AttributeError):
        value.name = "other"


def test_coercion():
    hinge = Loss.named("hinge")
    assert as_loss(hinge) is hinge and as_loss("hinge") == hinge
    assert as_loss("1-m+m^2").name == "1-m+m^2"
    assert as_loss(quadratic).name == "function quadratic"
    assert as_divergence(hinge) == as_divergence("hinge") == hinge.divergence
    assert as_divergence("js") == Divergence.named("capacitory")
    for typo in ("hindge", "zero-one", "least squares", ""):
        with pytest.raises(ValueError, match=", ".join(LOSS_NAMES)):
            as_loss(typo)
    with pytest.raises(ValueError, match="hellinger"):
        as_divergence("helinger")
    for call, wrong in [
        (as_loss, 3),
        (as_loss, hinge.divergence),
        (as_divergence, None),
        (Loss, 3),
    ]:
        with pytest.raises(TypeError):
            call(wrong)


@pytest.mark.parametrize("loss", [Loss.named("logistic"), Loss.parse("softplus(-m)")])
def test_shapes_are_kept(loss):
    for method in (loss, loss.link, loss.bayes_risk, loss.psi_transform, loss.divergence.dual):
        assert isinstance(method(0.3), float)
        assert method(np.full((2, 3), 0.3)).shape == (2, 3)
        assert method([]).shape == (0,)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda loss: loss.link(1.2), "eta"),
        (lambda loss: loss.bayes_risk(np.nan), "eta"),
        (lambda loss: loss.psi_transform(-0.1), "theta"),
        (lambda loss: loss.divergence.f(-1), "u must"),
        (lambda loss: loss.risk([0.5, -0.1], [0.3, 0.3]), "mu and pi"),
        (lambda loss: loss.risk([np.inf], [0.3]), "finite"),
        (lambda loss: loss.risk([0.5], [0.3, 0.2]), "one shape"),
        (lambda loss: loss.risk([0.5], [0.5], [[0.5, 0.4]]), "row 0 must sum to 1"),
        (lambda loss: loss.risk([0.5], [0.5], [[1.5, -0.5]]), "quantizer"),
        (lambda loss: loss.risk([0.5], [0.5], np.eye(2)), "one row for each"),
    ],
)
def test_bad_numbers(call, cause):
    with pytest.raises(ValueError, match=cause):
        call(Loss.named("hinge"))


def test_a_formula_has_its_limit_where_it_overflows():
    assert Loss.parse("exp(-m) / (1 + exp(-m))")([-np.inf, -800, 0]).tolist() == [1, 1, 0.5]


@pytest.mark.parametrize(
    "formula",
    [
        "__import__('os')",
        "m.real",
        "m[0]",
        "exp(x=m)",
        "exp(*m)",
        "print(m)",
        "exp(m, 2)",
        "max(m)",
        "m if m else m",
        "0 < m < 1",
        "1j * m",
        "True + m",
        "x + 1",
        "m +",
        "m # \x1b[2J",
        "(m for m in m)",
        "-" * 400 + "m",
        "(" * 240 + "m" + ")" * 240,
        "m+" * 10**6 + "m",
    ],
    ids=lambda formula: ascii(formula[:20]),
)
def test_a_formula_is_arithmetic_only(formula):
    with pytest.raises(ValueError, match="formula"):
        Loss.parse(formula)


@pytest.mark.parametrize("formula", ["m + 9**9**9**9", "m + " + "9" * 400])
def test_huge_numbers_are_floats(formula):
    with pytest.raises(ValueError, match="finite"):
        Loss.parse(formula)


def test_a_diagnosis_imports_nothing_heavy():
    script = "import sys, fewbits.theory as t; t.diagnose('exp(-m)'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "numpy" in loaded
    assert not {"numba", "sklearn", "scipy", "matplotlib", "fewbits.model"} & set(loaded)


def test_command_prints_one_screen(capsys):
    assert main(["loss", "log(1 + exp(-m))"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) <= 24 and max(map(len, lines)) <= 100
    rows = {line[:25].strip(): line[25:] for line in lines}
    assert rows["convex"] == rows["calibrated (A1)"] == "yes"
    assert rows["jointly consistent"].startswith("no")
    assert rows["equivalent to"].startswith("logistic")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("other", "answer"),
    [("ramp", "yes: f₁(u) = 2·f₂(u)"), ("logistic", "opposite order"), ("m^2", "the same risk")],
)
def test_command_compares_and_plots(other, answer, capsys, tmp_path):
    assert main(["loss", "hinge", "--versus", other, "--plot", str(tmp_path / "a.svg")]) == 0
    assert answer in capsys.readouterr().out
    assert "<svg" in (tmp_path / "a.svg").read_text()


def test_command_fails_in_one_line(capsys, tmp_path):
    assert main(["loss", "1 - m"]) == 1
    assert main(["loss", "hinge", "--plot", str(tmp_path / "a.doc")]) == 1
    unbounded, unknown = capsys.readouterr().err.splitlines()
    assert "unbounded" in unbounded and "doc" in unknown
    assert not list(tmp_path.iterdir())


def test_the_panels_show_phi_f_and_both_psis():
    panels = plot_losses("exponential").axes
    formulas = [
        lambda m: np.exp(-m),
        lambda u: -2 * u**0.5,
        np.reciprocal,
        lambda t: 1 - (1 - t**2) ** 0.5,
    ]
    for axes, formula in zip(panels, formulas, strict=True):
        x, y = axes.lines[0].get_data()
        drawn = np.isfinite(y)
        assert drawn.mean() > 0.5
        np.testing.assert_allclose(y[drawn], formula(x[drawn]), atol=1e-7)
