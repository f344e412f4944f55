"""Small models written out by hand, for the tests of the reader and the command line."""

import numpy as np

from fewbits.model import (
    Axis,
    CategoricalQuantizer,
    Fusion,
    Model,
    NumericQuantizer,
    Sensor,
    Table,
)


def cut_at(column, cut):
    return NumericQuantizer(column, 2, (cut,), (0, 1))


def one_of(column, low, high):
    """Levels 0 and 1 for two categories, 2 for missing and 3 for unseen."""
    return CategoricalQuantizer(column, 4, (low, high), (0, 1), missing=2, unseen=3)


def model_of(*quantizers, classes=("good", "bad"), **fields):
    """A model that decides the second class when the first sensor sends 1."""
    scores = np.where(np.arange(quantizers[0].levels) == 1, 1.0, -1.0)
    columns = tuple(column for quantizer in quantizers for column in quantizer.columns)
    return Model(
        **{"kind": "joint", "loss": "hinge", "target": "label", **fields},
        classes=classes,
        columns=columns,
        sensors=tuple(Sensor(q.columns[0], q) for q in quantizers),
        fusion=Fusion((Table.of([Axis.whole(0, len(scores))], scores),)),
    )
