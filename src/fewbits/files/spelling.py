"""When two pieces of text mean the same, and which of them mean that nothing is there."""

import unicodedata
from collections import Counter
from collections.abc import Iterable

_INVISIBLE = dict.fromkeys(map(ord, "\x00\u200b\ufeff"))

_MISSING = frozenset(
    {"", "na", "n/a", "n.a", "#n/a", "<na>", "nan", "null", "(null)", "\\n", "?", ".", "--"}
)
# Among numbers these can only mean missing, but among words they may be real categories.
_MISSING_NUMBER = _MISSING | {"none", "nil", "missing", "-", "–", "—"}

TRUTHS = {"false": False, "true": True}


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


def is_missing_number(text: str) -> bool:
    return key(text) in _MISSING_NUMBER


def missing_categories(texts: Iterable[str]) -> set[str]:
    """Those of a column's values that mean missing. `none` does not, nor a minus beside a plus."""
    tidied = {text: tidy(text) for text in texts}
    marks = {"None"} if "+" in tidied.values() else {"None", "-"}
    return {text for text, bare in tidied.items() if bare in marks or key(bare) in _MISSING}
