"""The reader for JSON Lines, with one row on each line. A JSON array of rows is first rewritten as lines."""

import re
from collections.abc import Iterator

from ogive._cli.database import Database, file_literal, literal
from ogive._cli.fields import Converted, TextColumn, read_labels
from ogive._cli.paths import as_file, temporary_path
from ogive._cli.table import Batch, Options, excerpt, loaded, normalized, wanted_names
from ogive._cli.text import Text

_OBJECT = r'\{\s*["}]'
#: The start of a JSON array. A bracket alone is not enough: a text table's title may start with one.
_ARRAY = rf'\[\s*({_OBJECT}|\[|\]\s*$|("[^"]*"|null|-?\d[-+.\deE]*)\s*(,[^)]{{0,40}}[,\]]|\]\s*$))'
_ONE_OBJECT = "if the rows are within one object, pipe in what a tool such as jq selects"


def starts_as_json(text: Text) -> bool:
    return re.match(rf"\s*({_OBJECT}|{_ARRAY})", text.head) is not None


def is_array(text: Text) -> bool:
    """Whether JSON is one array, as opposed to lines that each hold an object or an array."""
    return re.match(r"\s*\[(?!.*\]\s*\n\s*\[)", text.head) is not None


def array_to_lines(database: Database, array: Text, path: str) -> Text:
    """Writes each element of a JSON array to `path` on its own line. A scalar becomes a row of one field."""
    with temporary_path() as whole:
        array.copy_to(whole)
        try:
            database.rows(f"""
                COPY (
                    SELECT CASE WHEN line[1] IN ('{{', '[') THEN line ELSE '[' || line || ']' END
                    FROM (SELECT replace(coalesce(json::VARCHAR, 'null'), chr(10), ' ') AS line
                          FROM read_json_objects({file_literal(whole)}, format = 'array'))
                ) TO {literal(path)} (FORMAT csv, HEADER false, QUOTE '', ESCAPE '', USE_TMP_FILE false)""")
        except ValueError as error:
            cause = database.cause(error, whole)
            raise ValueError(f"{array.name}: expected one whole JSON array ({cause})") from None
    return Text(array.name, path, "utf-8")


class JsonLines:
    """A row is an object whose keys are the column names, or an array whose columns are numbered from 0."""

    def __init__(self, database: Database, text: Text, options: Options) -> None:
        self._database, self._text, self._options = database, text, options
        self.notes: list[str] = []
        self.names = self._keys(wanted_names(options))
        self._columns = [TextColumn(name, options) for name in self.names]

    def is_text(self, column: int) -> bool:
        return True

    def batches(self, columns: list[int], labels: int | None = None) -> Iterator[tuple[Batch, float]]:
        fields = ", ".join(
            f"json ->> {_json_pointer(self.names[i])} AS c{i}" for i in loaded(columns, labels)
        )

        def parse(database: Database, block: str) -> tuple[list[Converted], Batch]:
            self._load(database, block)
            database.rows(f"CREATE TEMP TABLE fields AS SELECT {fields} FROM block")
            converted = [self._columns[i].convert(database, f"c{i}") for i in columns]
            return converted, read_labels(database, labels, self._options)

        rows = 0
        for (converted, texts), fraction in self._database.each_block(self._text.blocks(), parse):
            batch = [self._columns[i].accept(each, rows) for i, each in zip(columns, converted, strict=True)]
            rows += len(batch[0])
            yield batch + texts, fraction

    def _keys(self, wanted: list[str] | None) -> list[str]:
        """The column names. Reads until all `wanted` keys have been seen, since a row may omit keys."""

        def parse(database: Database, block: str) -> list[str]:
            self._load(database, block)
            indices = "range(json_array_length(json)::BIGINT)::VARCHAR[]"
            query = f"SELECT DISTINCT unnest(json_keys(json) || {indices}) FROM block ORDER BY 1"
            return [key for (key,) in database.rows(query)]

        keys: dict[str, None] = {}
        for found, _ in self._database.each_block(self._text.blocks(), parse):
            keys.update(dict.fromkeys(found))
            if keys and wanted is not None and set(map(normalized, wanted)) <= set(map(normalized, keys)):
                return list(keys)
        if not keys:
            raise ValueError(f"{self._text.name}: expected objects with keys, found none")
        self._refuse_geojson()
        return list(keys)

    def _load(self, database: Database, block: str) -> None:
        # Split the lines here, not in DuckDB's JSON reader, so that an error can quote an invalid line.
        with as_file(block) as path:
            database.rows(f"""
                CREATE TEMP TABLE block AS
                FROM (SELECT unnest(string_split(content, chr(10))) AS json
                      FROM read_text({file_literal(path)}))
                WHERE regexp_matches(json, '\\S')""")
        bad = r"FROM block WHERE NOT (regexp_matches(json, '^\s*[{[]') AND json_valid(json)) LIMIT 1"
        for (line,) in database.rows(bad):
            self._refuse_geojson()
            raise ValueError(
                f"{self._text.name}: expected a JSON array, or JSON Lines with one whole object on each "
                f"line, found {excerpt(line)}" + (f"; {_ONE_OBJECT}" if line.strip() == "{" else "")
            )

    def _refuse_geojson(self) -> None:
        if re.match(r'\s*\{\s*"type"\s*:\s*"FeatureCollection"', self._text.head):
            advice = "pipe in the output of jq -c '.features[].properties'"
            raise ValueError(f"{self._text.name}: expected a table, found GeoJSON; {advice}")


def _json_pointer(key: str) -> str:
    return literal("/" + key.replace("~", "~0").replace("/", "~1"))
