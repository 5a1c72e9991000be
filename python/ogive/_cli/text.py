"""Decodes a text file, and cuts it into blocks of whole rows for DuckDB to parse."""

import contextlib
import itertools
import os
import shutil
from collections.abc import Iterator
from typing import TextIO

#: The size of a block. Memory use is proportional to this times the number of cores, for any file size.
BLOCK_CHARACTERS = 1 << 21
#: The separator that stands for any run of spaces and tabs, as between aligned columns.
ALIGNED = "  "
#: The separator for a file with one column: a control character that should never occur.
ONE_COLUMN = "\x1f"

_HEAD_CHARACTERS = 1 << 20
#: How many lines are examined to find the header, not counting blank ones and comments.
_SAMPLE_LINES = 200
_MAX_LINE = 1 << 24
_ADVICE = "pass its encoding, such as --encoding utf-16 or --encoding cp1252"


class Text:
    """A text file in a given encoding. `head` holds its first characters, for detecting the format."""

    def __init__(self, name: str, path: str, encoding: str) -> None:
        self.name, self._path, self._encoding = name, path, encoding
        with self._open() as file:
            self.head = file.read(_HEAD_CHARACTERS).lstrip("\ufeff")
        if "\0" in self.head:
            raise ValueError(
                f"{name}: expected {encoding} text, found zero bytes, as in a binary file; "
                f"if it is text, {_ADVICE}"
            )

    def first_lines(self, skip: int) -> list[str]:
        """The first `skip` lines, followed by a sample of lines in which to look for the header."""
        lines = [line + "\n" for line in self.head.split("\n")]
        full = [i for i in range(skip, len(lines)) if lines[i].lstrip()[:1] not in "#%"]
        return lines[: full[_SAMPLE_LINES]] if len(full) > _SAMPLE_LINES else lines

    def copy_to(self, path: str) -> None:
        """Writes the whole text as UTF-8."""
        with self._open() as file, open(path, "w", encoding="utf-8", newline="\n") as out:
            out.write(file.read(1).lstrip("\ufeff"))
            shutil.copyfileobj(file, out)

    def blocks(self, skip: int = 0, *, quoted: bool = False) -> Iterator[tuple[str, float]]:
        """Yields each block after `skip` lines, with Unix line ends, and the fraction of the file read.

        With `quoted`, a block is extended so that it does not end inside a quoted field.
        """
        with self._open() as file:
            size = os.fstat(file.fileno()).st_size
            for _ in itertools.islice(file, skip):
                pass
            while block := file.read(BLOCK_CHARACTERS) + self._line(file):
                if quoted and '"' in block and block.count('"') % 2:
                    block += self._to_closing_quote(file)
                ending = "" if block.endswith("\n") else "\n"
                yield block.lstrip("\ufeff") + ending, file.buffer.tell() / size

    def _line(self, file: TextIO) -> str:
        line = file.readline(_MAX_LINE)
        if len(line) == _MAX_LINE:
            raise ValueError(f"{self.name}: expected lines of under {_MAX_LINE} characters, found more")
        return line

    def _to_closing_quote(self, file: TextIO) -> str:
        """Reads lines until the open quote closes. Bounded, since a quote may be unpaired, as in 5" disk."""
        lines, length = [], 0
        while length < _HEAD_CHARACTERS and (line := self._line(file)):
            lines.append(line)
            length += len(line)
            if line.count('"') % 2:
                break
        return "".join(lines)

    @contextlib.contextmanager
    def _open(self) -> Iterator[TextIO]:
        try:
            with open(self._path, encoding=self._encoding) as file:
                yield file
        except UnicodeError as error:
            raise ValueError(
                f"{self.name}: expected {self._encoding} text, found bytes that are not "
                f"({getattr(error, 'reason', error)}); {_ADVICE}"
            ) from None


def single_spaced(lines: str) -> str:
    """Collapses runs of spaces and tabs to one space and trims each line, so that DuckDB can split on it."""
    lines = lines.replace("\t", " ")
    while "  " in lines:
        lines = lines.replace("  ", " ")
    return lines.replace("\n ", "\n").replace(" \n", "\n").removeprefix(" ")
