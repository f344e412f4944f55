"""Print users' text as text: no markup is read in it, and no control code reaches the terminal."""

import re
import sys
from typing import TextIO

# Control codes other than a line end, and the marks that reverse the direction of writing.
_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def inert(text: str) -> str:
    """The text with each control code spelled out, as `\\x1b`."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def say(text: object, stream: TextIO | None = None) -> None:
    """Print a result, escaping any character that the stream's encoding lacks."""
    stream = stream or sys.stdout
    encoding = stream.encoding or "utf-8"
    shown = inert(str(text)).encode(encoding, "backslashreplace").decode(encoding)
    print(shown, file=stream, flush=True)


def note(text: str) -> None:
    """Print one line on standard error."""
    say("fewbits: " + " ".join(line.strip() for line in text.splitlines()), sys.stderr)
