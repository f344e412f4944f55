"""Write a file whole or not at all, and never over an input."""

import os
import shutil
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block succeeds."""
    target = Path(path)
    if target.is_dir():
        raise IsADirectoryError(f"cannot write {path}: it is a folder")
    if target.exists() and not target.is_file():  # a device or a pipe must not be renamed over
        yield target
        return
    target = target.resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: its folder does not exist")
    scratch = target.with_name(f".{os.urandom(6).hex()}{target.suffix[:16]}")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


def check_target(path: str | os.PathLike[str] | None, inputs: Iterable[str]) -> None:
    """Refuse a file that cannot be written, or is an input. `-` is a standard stream."""
    is_printed = os.fspath(path or "-") == "-"
    target = Path(path or "-")
    if not is_printed and (target.is_file() or target.is_dir() or not target.exists()):
        with suppress(_Tried), replacing(target) as scratch:
            try:
                scratch.touch()
            except OSError as error:
                raise OSError(f"cannot write {path}: {str(error.strerror).lower()}") from None
            raise _Tried
    written = _identity(os.fspath(path or "-"), sys.stdout)
    if written and any(_identity(file, sys.stdin) == written for file in inputs):
        name = "standard output" if is_printed else path
        raise ValueError(f"cannot write {name}: it is also an input")


class _Tried(Exception):
    """Ends a trial write before it replaces anything."""


def _identity(file: str, stream: TextIO) -> tuple[int, int] | None:
    """What all the names of one ordinary file share, even if the shell opened it."""
    try:
        found = os.fstat(stream.fileno()) if file == "-" else Path(file).stat()
    except (OSError, ValueError):
        return None
    return (found.st_dev, found.st_ino) if stat.S_ISREG(found.st_mode) else None


def write_text(path: str | os.PathLike[str], text: str) -> None:
    """Write UTF-8 text, leaving any old file whole if the write fails."""
    with replacing(path) as scratch:
        scratch.write_bytes(text.encode())
