"""The quick tier, `pytest -m "not slow"`, runs only the first cases of a long sweep."""

import pytest


def sweep(cases, quick):
    """The cases of one parameter, with all but the first `quick` marked as slow."""
    cases = list(cases)
    return [*cases[:quick], *(pytest.param(case, marks=pytest.mark.slow) for case in cases[quick:])]
