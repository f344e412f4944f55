"""The files that a path, a folder or a glob stands for."""

import glob
import os
import re
from pathlib import Path
from urllib.parse import unquote

from fewbits.files.table import listed, warn

_TABLE_NAME = re.compile(r"\.(parquet|parq|pq|csv|tsv)(\.gz)?$", re.IGNORECASE)
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


def is_many(path: str | os.PathLike[str]) -> bool:
    """Whether this is a folder or a glob. A file named like a glob is just that file."""
    given = Path(path)
    return given.is_dir() or (glob.has_magic(os.fspath(path)) and not given.exists())


def files_of(path: str | os.PathLike[str], *, quiet: bool = False) -> list[str]:
    """In sorted order, from subfolders too. What is named `.*` or `_*` is not data."""
    given = os.fspath(path)
    if not is_many(given):
        return [given]
    matches = [given] if Path(given).is_dir() else glob.glob(given, recursive=True)  # noqa: PTH207
    named = {Path(match) for match in matches if Path(match).name[:1] != "_" or match == given}
    inside = {file for match in named if match.is_dir() for file in _files_under(match)} - named
    others = sorted(str(file) for file in inside if not _TABLE_NAME.search(file.name))
    if others and not quiet:
        warn(f"left out {listed(others, 3)}, not named as Parquet, CSV or TSV")
    return sorted({str(file) for file in named | inside if not file.is_dir()} - set(others))


def folder_columns(path: str | os.PathLike[str], file: str) -> dict[str, str | None]:
    """The columns that a partitioned data set keeps in its folders' names, as `year=2024`."""
    given, folders = Path(path).parts, Path(file).parts[:-1]
    fixed = next((i for i, part in enumerate(given) if glob.has_magic(part)), len(given))
    pairs = (unquote(folder).split("=", 1) for folder in folders[fixed:] if "=" in folder)
    return {name: None if value == _HIVE_NULL else value for name, value in pairs}


def _files_under(folder: Path) -> list[Path]:
    found = []
    for entry in folder.iterdir():  # which, unlike a glob, complains of a folder it cannot read
        if entry.name[0] not in "._":
            found += _files_under(entry) if entry.is_dir() else [entry]
    return found
