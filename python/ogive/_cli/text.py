"""Decodes a text file, and hands it to DuckDB in blocks of whole rows."""

import contextlib
import itertools
import os
import re
from collections.abc import Iterator
from typing import TextIO

#: Memory use follows this, and not the size of the file.
BLOCK_CHARACTERS = 1 << 21
_HEAD_CHARACTERS = 1 << 20
_LONGEST_LINE = 1 << 24
_ADVICE = "pass its encoding, such as --encoding utf-16 or --encoding cp1252"


class Text:
    """A file in a given encoding.

    Attributes:
        head: The start of the text.
        block_path: The file that holds the latest block, as UTF-8 with Unix line ends.
    """

    def __init__(self, name: str, path: str, encoding: str, block_path: str) -> None:
        self.name, self.block_path = name, block_path
        self._path, self._encoding = path, encoding
        with self._open() as file:
            self.head = file.read(_HEAD_CHARACTERS).lstrip("\ufeff")
        if "\0" in self.head:
            raise ValueError(f"{name}: expected {encoding} text, found zero bytes; if it is text, {_ADVICE}")

    def starts_with_object(self) -> bool:
        return re.match(r'\s*\{\s*["}]', self.head) is not None

    def blocks(self, skip: int = 0, *, quoted: bool = False, ending: str = "") -> Iterator[float]:
        """Writes each block after `skip` lines, followed by `ending`, and yields the share that is done.

        With `quoted`, a block does not end between quotes.
        """
        with self._open() as file:
            size = os.fstat(file.fileno()).st_size
            for _ in itertools.islice(file, skip):
                pass
            while block := file.read(BLOCK_CHARACTERS) + self._line(file):
                if quoted and block.count('"') % 2:
                    block += self._to_closing_quote(file)
                with open(self.block_path, "w", encoding="utf-8") as out:
                    out.writelines([block.lstrip("\ufeff").removesuffix("\n"), "\n", ending])
                yield file.buffer.tell() / size

    def _line(self, file: TextIO) -> str:
        line = file.readline(_LONGEST_LINE)
        if len(line) == _LONGEST_LINE:
            raise ValueError(f"{self.name}: expected lines of under {_LONGEST_LINE} characters, found more")
        return line

    def _to_closing_quote(self, file: TextIO) -> str:
        """The search is bounded, since a quote may also stand alone, as in 5" disk."""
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
