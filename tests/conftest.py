import gc
import shlex
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings

from fewbits.cli import main, progress

# The same examples on every run, however slowly a busy machine draws or runs them.
settings.register_profile(
    "fewbits",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("fewbits")


def pytest_configure():
    gc.set_threshold(50_000)  # imports and SQL trees make many objects and little garbage


def pytest_collection_finish():
    gc.freeze()  # or every full collection would search all the libraries again


@pytest.fixture(scope="session", autouse=True)
def stopped_clock():
    """A command that runs slowly must not add lines of progress to standard error."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(progress, "monotonic", lambda: 0.0)
        yield


@pytest.fixture
def fewbits(tmp_path, monkeypatch, capsys):
    """Run a command line in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        status = main(shlex.split(line))
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return run
