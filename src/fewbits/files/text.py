"""A file's bytes as blocks of whole rows, in the form that the parser takes."""

import codecs
import logging
from collections.abc import Iterable, Iterator
from itertools import chain

from fewbits.files.delimited import count_of
from fewbits.files.settings import Reading
from fewbits.files.table import warn

# Its complaint about undecodable bytes would repeat the error raised here.
logging.getLogger("bs4").addHandler(logging.NullHandler())


def text_blocks(source: str, chunks: Iterator[bytes], reading: Reading) -> Iterator[bytes]:
    """UTF-8, with no byte-order mark, in lines that end in LF. There is at least one block."""
    first = next(chunks, b"")
    is_utf16 = first.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    chunks = chain([first], chunks)
    if encoding := reading.encoding or ("utf-16" if is_utf16 else None):
        chunks = _transcoded(source, chunks, encoding)
    for block in _whole_rows(chunks):
        if not encoding and not block.isascii():
            block = _decoded(source, block, reading.usual_encoding).encode()
        block = block.removeprefix(codecs.BOM_UTF8)
        first_line = block[: block.find(b"\n")].rstrip(b"\r")
        yield block.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in first_line else block


def _whole_rows(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """The last chunk is never cut, so a file of one chunk is one block."""
    held, rest = b"", b""
    for chunk in chunks:
        # A quote that is still open a whole chunk later is a stray one, as in 5" disk.
        end = _end_of_rows(held, heed_quotes=len(rest) < len(chunk))
        if end:
            yield held[:end]
        rest = held[end:]
        held = rest + chunk
    yield held


def _end_of_rows(text: bytes, *, heed_quotes: bool) -> int:
    """Just past the last line end outside quotes, or 0."""
    line_end = b"\n" if b"\n" in text else b"\r"
    end = text.rfind(line_end) + 1
    quotes = count_of(memoryview(text)[:end], '"') if heed_quotes and b'"' in text else 0
    while end and quotes % 2:
        start = text.rfind(line_end, 0, end - 1) + 1
        quotes -= text.count(b'"', start, end)
        end = start
    return end


def _transcoded(source: str, chunks: Iterable[bytes], encoding: str) -> Iterator[bytes]:
    try:
        "a".encode(encoding)  # refuses the codecs that are not for text
        yield from (text.encode() for text in codecs.iterdecode(chunks, encoding))
    except (UnicodeError, LookupError) as error:
        raise ValueError(f"cannot read {source} with --encoding {encoding}: {error}") from None


def _decoded(source: str, content: bytes, usual: str | None) -> str:
    from bs4 import UnicodeDammit

    decoded = UnicodeDammit(content, user_encodings=["utf-8", usual or "cp1252"])
    if decoded.unicode_markup is None or decoded.contains_replacement_characters:
        raise ValueError(f"{source} is not UTF-8, UTF-16 or Windows-1252 text: pass --encoding")
    if not (decoded.original_encoding or "").startswith(("utf", (usual or "utf").lower())):
        warn(f"{source} was read as {decoded.original_encoding}; pass --encoding if it is not")
    return decoded.unicode_markup
