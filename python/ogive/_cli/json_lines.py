"""JSON Lines: an object on each line, whose keys are the columns."""

from collections.abc import Iterator

from ogive._cli.cells import TextColumn
from ogive._cli.database import Database, literal
from ogive._cli.table import Batch, Options, folded, shown, wanted_names
from ogive._cli.text import Text


class JsonLines:
    def __init__(self, database: Database, text: Text, options: Options) -> None:
        self._database, self._text = database, text
        self.names = self._keys({folded(name) for name in wanted_names(options)})
        self._columns = [TextColumn(name, options) for name in self.names]

    def batches(self, columns: list[int]) -> Iterator[tuple[Batch, float]]:
        cells = ", ".join(f"json ->> {_pointer(self.names[i])} AS c{i}" for i in set(columns))
        rows = 0
        for share in self._blocks():
            self._database.rows(f"CREATE OR REPLACE TABLE cells AS SELECT {cells} FROM block")
            batch = [self._columns[i].read(self._database, f"c{i}", rows) for i in columns]
            rows += len(batch[0])
            yield batch, share

    def _keys(self, wanted: set[str]) -> list[str]:
        """Reads on until all the wanted keys have been seen, since objects may leave some out."""
        keys: dict[str, None] = {}
        for _ in self._blocks():
            found = self._database.rows("SELECT DISTINCT unnest(json_keys(json)) FROM block ORDER BY 1")
            keys.update((key, None) for (key,) in found)
            if keys and wanted <= set(map(folded, keys)):
                break
        if not keys:
            raise ValueError(f"{self._text.name}: expected objects with keys, found none")
        return list(keys)

    def _blocks(self) -> Iterator[float]:
        for share in self._text.blocks():
            # Splitting lines here keeps the text of one that is not JSON, for the message.
            self._database.rows(f"""
                CREATE OR REPLACE TABLE block AS
                FROM (SELECT unnest(string_split(content, chr(10))) AS json
                      FROM read_text('{self._text.block_path}'))
                WHERE regexp_matches(json, '\\S')""")
            bad = r"FROM block WHERE NOT (regexp_matches(json, '^\s*\{') AND json_valid(json)) LIMIT 1"
            for (line,) in self._database.rows(bad):
                raise ValueError(
                    f"{self._text.name}: expected JSON Lines, with one whole object on each line, "
                    f"found {shown(line)}"
                )
            yield share


def _pointer(key: str) -> str:
    return literal("/" + key.replace("~", "~0").replace("/", "~1"))
