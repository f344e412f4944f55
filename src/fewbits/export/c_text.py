"""Users' text as C: identifiers, string literals and comments."""

import re
import textwrap
from collections.abc import Iterable

from fewbits.export.columns import checked_text

_LONGEST_STRING = 4094  # that C99 obliges a compiler to take
_LONGEST_NAME = 40

# Beside quotes and backslashes: ? could start a trigraph, and * could open or close a comment.
_ESCAPED = re.compile(rb'[^ -~]|["\\?*]')


def string(text: str) -> str:
    """A literal for the text in UTF-8."""
    if len(checked_text(text).encode()) > _LONGEST_STRING:
        raise ValueError(f"{text[:40]!r}... is over the {_LONGEST_STRING:,} bytes of a C string")
    return f'"{remark(text)}"'


def remark(text: str) -> str:
    """The text in ASCII that cannot end a comment or a string."""
    return _ESCAPED.sub(lambda found: b"\\%03o" % found[0][0], text.encode()).decode()


def identifiers(names: Iterable[str]) -> dict[str, str]:
    """A distinct ending for an identifier from each name, in lower case."""
    found: dict[str, str] = {}
    taken: set[str] = set()
    for position, name in enumerate(names):
        word = re.sub("[^a-z0-9]+", "_", name.lower())[:_LONGEST_NAME].strip("_") or str(position)
        while word in taken:
            word += f"_{position}"
        found[name] = word
        taken.add(word)
    return found


def initializer(items: Iterable[object]) -> str:
    """Items that hold no spaces, in braces, wrapped for a line inside a function."""
    listed = ", ".join(map(str, items))
    if len(listed) <= 48:
        return "{" + listed + "}"
    lines = re.findall(r"\S.{0,87}(?= |$)", listed)
    return "{\n" + textwrap.indent("\n".join(lines), " " * 8) + "\n    }"
