"""What every estimator does in the same way."""

import numpy as np
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from fewbits import Binner, JointClassifier, Scorecard
from fewbits.model import CategoricalQuantizer

X = np.tile([[1], [2], [3]], (40, 1))
y = X[:, 0] == 2


@pytest.mark.parametrize("make", [JointClassifier, Binner, Scorecard])
@pytest.mark.parametrize("options", [{"levels": -1}, {"categorical": "absent"}])
def test_a_failed_fit_leaves_it_unfitted(make, options):
    estimator = make(**options)
    with pytest.raises(ValueError, match=next(iter(options))):
        estimator.fit(X, y)
    with pytest.raises(NotFittedError):
        check_is_fitted(estimator)


@pytest.mark.parametrize("make", [JointClassifier, Binner, Scorecard])
@pytest.mark.parametrize("categorical", [0, np.int64(0), "x0", [0], np.array([0])])
def test_one_categorical_column_needs_no_list(make, categorical):
    (sensor,) = make(categorical=categorical).fit(X, y).model_.sensors
    assert isinstance(sensor.quantizer, CategoricalQuantizer)


@pytest.mark.parametrize("make", [JointClassifier, Scorecard])
def test_any_random_state_is_taken(make):
    for state in (None, 3, np.random.RandomState(0), np.random.default_rng(0)):
        assert make(random_state=state).fit(X, y).score(X, y) == 1
    with pytest.raises(ValueError, match="random_state"):
        make(random_state=-1).fit(X, y)
