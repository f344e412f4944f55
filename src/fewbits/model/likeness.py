"""Loose matching, which only Python can follow: of names, of labels, and in version 1 models.

Training merges the spellings of a category so, and the model then lists each that it met.
"""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from fewbits.model.frames import Value
from fewbits.model.spelling import MISSING, MISSING_NUMBER, TRUTHS

_INVISIBLE = dict.fromkeys(map(ord, "\x00\u200b\ufeff"))


def tidy(text: str) -> str:
    """The text without the spaces around it, and with its accents composed."""
    return unicodedata.normalize("NFC", text.translate(_INVISIBLE)).strip()


def key(text: str) -> str:
    """What spellings that differ only in case, width, spacing or a final full stop share."""
    folded = " ".join(unicodedata.normalize("NFKC", tidy(text)).casefold().split())
    return folded.removesuffix(".") or folded


def by_key(texts: Iterable[str]) -> dict[str, str]:
    """Each text under its key, leaving out any key that two texts share."""
    keyed = [(key(text), text) for text in texts]
    counts = Counter(shared for shared, _ in keyed)
    return {shared: text for shared, text in keyed if counts[shared] == 1}


def missing_categories(texts: Iterable[str]) -> set[str]:
    """Those of a column's values that mean missing. `none` does not, nor a minus beside a plus."""
    tidied = {text: tidy(text) for text in texts}
    marks = {"None"} if "+" in tidied.values() else {"None", "-"}
    return {text for text, bare in tidied.items() if bare in marks or key(bare) in MISSING}


def loosely(cells: Mapping[str, Value | None], known: Sequence[Value]) -> dict[str, Value | None]:
    """The `known` value that each cell spells, given its number; None if missing; else itself."""
    words = {value for value in known if isinstance(value, str)}
    codes: dict[Value | None, Value] = {v: v for v in known if not isinstance(v, str)}
    usual = by_key(words)
    missing = missing_categories(cells) if words else {c for c in cells if key(c) in MISSING_NUMBER}

    def meant(cell: str) -> Value | None:
        if exact := [text for text in (cell, tidy(cell)) if text in words]:
            return exact[0]
        number = TRUTHS.get(key(cell), cells[cell])
        return None if cell in missing else usual.get(key(cell), codes.get(number, cell))

    return {cell: meant(cell) for cell in cells}


def label_named(text: str, classes: Sequence[Value]) -> Value:
    """The class that a user means by `--positive`."""
    number = None
    with suppress(ValueError):
        number = float(text)
    label = loosely({text: number}, classes)[text]
    if label is None or label not in classes:
        raise ValueError(f"--positive {text} is none of the classes {list(classes)[:8]}")
    return label
