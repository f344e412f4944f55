"""Compiled kernels: their cache, and an interrupt that arrives inside one."""

import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import CancelledError
from pathlib import Path

import numpy as np
import pytest

import fewbits
from fewbits.cli import main
from fewbits.jit import interruptible
from fewbits.threads import checkpoint, thread_pool

INNER = """
from fewbits.jit import kernel
STEP = 1
@kernel
def step():
    return STEP
"""
OUTER = """
from fewbits.search.inner import step
from fewbits.jit import kernel
@kernel
def twice():
    return 2 * step()
"""
CALL = "from fewbits.search.outer import twice; print(twice())"


@pytest.fixture
def install(tmp_path):
    """A copy of the package, with one kernel that calls another in a file of its own."""
    ignored = shutil.ignore_patterns("__pycache__")
    search = (
        shutil.copytree(Path(fewbits.__file__).parent, tmp_path / "fewbits", ignore=ignored)
        / "search"
    )
    (search / "inner.py").write_text(INNER)
    (search / "outer.py").write_text(OUTER)
    return search


def python(program, folder=None, **environment):
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"} | environment
    command = [sys.executable, "-c", program]
    return subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, check=True
    )


@pytest.mark.slow
def test_an_upgrade_of_one_file_compiles_its_callers_afresh(install):
    assert python(CALL, install.parents[1]).stdout == "2\n"
    (install / "inner.py").write_text(INNER.replace("STEP = 1", "STEP = 5"))
    assert python(CALL, install.parents[1]).stdout == "10\n"


@pytest.mark.slow
def test_a_cache_that_cannot_be_written_costs_only_time(install):
    full_disk = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0));"
    assert python(full_disk + CALL, install.parents[1]).stdout == "2\n"


@pytest.mark.slow
def test_a_second_process_compiles_nothing():
    program = (
        "import numpy as np, fewbits; X = np.random.default_rng(0).normal(size=(400, 3));"
        "fewbits.JointClassifier(4).fit(X, X.sum(axis=1) > 0)"
    )
    python(program)
    second = python(program, NUMBA_DEBUG_CACHE="1")
    assert "data loaded" in second.stdout
    assert "data saved" not in second.stdout
    assert second.stderr == ""


def disguised(*_):
    """What Numba raises for a signal that Python handles while a kernel's result is boxed."""
    inner, outer = SystemError(), SystemError()
    inner.__cause__, outer.__cause__ = KeyboardInterrupt(), inner
    raise outer


def test_an_interrupt_in_a_kernel_ends_the_command_with_130(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("fewbits.search.fusion.additive.gather", disguised)
    np.savetxt(
        "rows.csv", np.arange(200).reshape(-1, 2) % 3, delimiter=",", header="x,y", comments=""
    )
    assert main(["fit", "rows.csv", "--target", "y", "-o", "m.json"]) == 130


def test_another_system_error_is_not_hidden():
    with pytest.raises(SystemError), interruptible():
        raise SystemError


def test_an_interrupt_ends_the_work_on_other_threads():
    started = threading.Event()

    def endless():
        while True:
            started.set()
            checkpoint()

    with pytest.raises(KeyboardInterrupt), thread_pool(1) as pool:
        work = pool.submit(endless)
        started.wait()
        raise KeyboardInterrupt
    assert isinstance(work.exception(), CancelledError)
