"""The model file: one JSON object that names its format and version."""

import os
from pathlib import Path
from typing import TypeVar

import msgspec

from fewbits.atomic import write_text
from fewbits.model.limits import MAX_FILE_BYTES

FORMAT = "fewbits"
VERSION = 2

Stored = TypeVar("Stored")


class _Envelope(msgspec.Struct):
    format: str
    version: int
    model: msgspec.Raw = msgspec.Raw(b"null")


def write(model: object, path: str | os.PathLike[str]) -> None:
    envelope = _Envelope(FORMAT, VERSION, msgspec.Raw(msgspec.json.encode(model)))
    content = msgspec.json.encode(envelope) + b"\n"
    _check_size(path, len(content))
    write_text(path, content.decode())


def _check_size(path: str | os.PathLike[str], size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise ValueError(f"{path} is larger than a model file may be, {MAX_FILE_BYTES >> 20} MiB")


def read(path: str | os.PathLike[str], kind: type[Stored]) -> tuple[Stored, int]:
    """The record, and the version that it was saved in."""
    _check_size(path, Path(path).stat().st_size)
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
        envelope = msgspec.json.decode(text, type=_Envelope)
        if envelope.format == FORMAT and 1 <= envelope.version <= VERSION:
            return msgspec.json.decode(envelope.model, type=kind), envelope.version
    except (msgspec.MsgspecError, UnicodeError, RecursionError, OverflowError) as error:
        raise ValueError(f"{path} is damaged or is not a fewbits model: {error}") from None
    if envelope.format == FORMAT and envelope.version > VERSION:
        raise ValueError(
            f"{path} has format version {envelope.version}, newer than the {VERSION} that this "
            "fewbits reads: upgrade fewbits"
        )
    raise ValueError(f"{path} is not a fewbits model: its format or version is unknown")
