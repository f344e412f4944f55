"""An export holds no value that it does not need in order to decide."""

import pytest
from random_models import model_of

from fewbits.export.dialects import DIALECTS
from fewbits.model import CategoricalQuantizer, Fusion, GroupQuantizer, NumericQuantizer, Table


@pytest.mark.parametrize("target", ["c", *DIALECTS])
def test_only_categories_that_change_a_code_are_written(target):
    inner = CategoricalQuantizer("inner", 2, ("novak",), (1,))
    silent_node = GroupQuantizer((inner,), Fusion((Table.of([], [1.0]),)), NumericQuantizer("s"))
    model = model_of(
        CategoricalQuantizer("pooled", 2, ("okafor", "retail"), (0, 1)),
        CategoricalQuantizer("unused", 1, ("silva",), (0,)),
        CategoricalQuantizer("number", 2, (4815162342, 7), (0, 1)),
        silent_node,
    )
    text = model.to_c() if target == "c" else model.to_sql("t", target)
    assert "retail" in text
    assert [word for word in ("novak", "okafor", "silva", "4815162342") if word in text] == []
