"""The command line: files and flags in, calls out."""

from fewbits.cli.app import main

__all__ = ["main"]
