"""Seeded random tables, written in the spellings that people and spreadsheets use."""

import csv
import unicodedata
from typing import NamedTuple

import numpy as np

WORDS = ["rent", "own", "self employed", "café", "Zürich", "дом", "it's", "7", "none", "A-1"]
GAPS = ["", " ", "?", "NA", "n/a", "NULL", "None", "-", "#N/A", "NaN", "unknown", "Unknown "]
TEXT_HABITS = [
    str.upper,
    str.title,
    " {}".format,
    "{}\t ".format,
    "{}\u00a0".format,
    "{}.".format,
    lambda word: unicodedata.normalize("NFD", word),
    lambda word: word.replace(" ", "  "),
]


class Column(NamedTuple):
    """`truth` is what the cells were made from; None is missing."""

    truth: list
    cells: list
    effect: np.ndarray
    flags: str = ""


def some(rng, items):
    return [item for item in items if rng.random() < 0.4]


def one(rng, items):
    return items[rng.integers(len(items))]


def words(rng, name, rows, mark):
    values = rng.choice(WORDS, rng.integers(4, 8), replace=False).tolist()
    which, habits = rng.integers(len(values), size=rows), [str, str, *some(rng, TEXT_HABITS)]
    truth = [values[i] for i in which]
    # "None" is missing, so the word "none" is not written that way.
    cells = [one(rng, habits)(word).replace("None", "none") for word in truth]
    return Column(truth, cells, rng.normal(size=len(values))[which])


def codes(rng, name, rows, mark):
    values = one(
        rng, [["1", "2", "3", "10"], ["01", "02", "10"], ["3.3", "5", "0.1"], ["1.1", "1.10"]]
    )
    which = rng.integers(len(values), size=rows)
    truth = [values[i] for i in which]
    cells = [cell.replace(".", mark) for cell in truth]
    return Column(truth, cells, rng.normal(size=len(values))[which], f"--categorical {name}")


def truths(rng, name, rows, mark):
    truth = (rng.random(rows) < 0.5).tolist()
    pairs = [
        ("false", "true"),
        *some(rng, [("False", "True"), ("FALSE", "TRUE"), (" false", " true")]),
    ]
    pairs = one(rng, [pairs, pairs, [("no", "yes")], [("N", "Y")]])
    return Column(truth, [one(rng, pairs)[value] for value in truth], 2.0 * np.array(truth) - 1)


def numbers(rng, name, rows, mark):
    effect = rng.normal(size=rows)
    size, style = one(
        rng,
        [
            (1, "{:.2f}"),
            (1, " {:.1f} "),
            (30, "{:.0f}"),
            (1000, "{:.2e}"),
            (30, "{:.0f}%"),
            (5, "{:.1f} %"),
            (4000, "{:,.2f}"),
            (4000, "${:,.2f}"),
            (900, "{:,.1f} €"),
            (900, "({:.1f})"),
        ],
    )
    truth = size * (np.abs(effect + 1) if style[0] in "$(" else effect)
    swap = str.maketrans(".,", ",.") if mark == "," else {}
    cells = [style.format(value).translate(swap) for value in truth]
    return Column(cells.copy(), cells, effect)


def with_gaps(rng, column, gaps):
    gone = rng.random(len(column.cells)) < 0.12
    for i in np.flatnonzero(gone) if gaps else ():
        column.truth[i], column.cells[i], column.effect[i] = None, one(rng, gaps), 1.5
    return column


def messy_table(seed, path, rows=500):
    """Write a file whose target is `y`. Gives its separator, its columns and its flags."""
    rng = np.random.default_rng(seed)
    separator, mark = one(rng, [(",", "."), (",", "."), ("\t", "."), (";", ","), (";", ".")])
    columns = {}
    for j, make in enumerate([words, numbers, *some(rng, [words, codes, truths, numbers])]):
        name = f"{make.__name__}_{j}"
        gaps = some(rng, [*GAPS, f"-999{mark}9"]) if rng.random() < 0.7 else []
        gaps = gaps and [""] if make is codes else gaps  # as written, any other is a category
        columns[name] = with_gaps(rng, make(rng, name, rows, mark), gaps)
    score = sum(column.effect for column in columns.values()) + rng.logistic(size=rows) / 2
    labels = np.where(score > np.quantile(score, 0.65), "bad", "good")
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, delimiter=separator, lineterminator=one(rng, ["\n", "\r\n"]))
        writer.writerow([*columns, "y"])
        writer.writerows(zip(*(column.cells for column in columns.values()), labels, strict=True))
    flags = ["--missing unknown", f"--missing -999{mark}9", *(c.flags for c in columns.values())]
    return separator, columns, " ".join(flags)
