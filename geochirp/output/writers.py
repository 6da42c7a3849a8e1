"""One writer a format. Each takes records a batch at a time and holds few."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import IO, Any

import orjson

from geochirp.output.schema import Schema, json_text, to_arrow

Records = Sequence[Mapping[str, Any]]
Geometry = Callable[[Mapping[str, Any]], Any]  # a record's GeoJSON geometry

_FORMULA = re.compile(r"[\t\r]|\s*[-=+@＝＋－＠]")
_ROW_GROUP = 65_536


def point_of(record: Mapping[str, Any]) -> dict[str, Any] | None:
    return None if record.get("lat") is None else {"type": "Point", "coordinates": [record["lon"], record["lat"]]}


class Writer:
    def __init__(self, file: IO[bytes], schema: Schema, geometry: Geometry) -> None:
        self._file, self._schema, self._geometry = file, schema, geometry
        self._started = False

    def write(self, records: Records) -> None:
        raise NotImplementedError

    def write_lines(self, lines: Sequence[bytes]) -> None:
        """Write records that are JSON already, without their line ends."""
        self.write(list(map(orjson.loads, lines)))

    def finish(self) -> None:
        """Write whatever ends the file."""

    def abandon(self) -> None:
        """Let go of the file after a failure."""


class JsonLinesWriter(Writer):
    def write(self, records: Records) -> None:
        self.write_lines(list(map(orjson.dumps, records)))

    def write_lines(self, lines: Sequence[bytes]) -> None:
        self._file.write(b"\n".join([*lines, b""]))


class CsvWriter(Writer):
    """A nested field gets its own column, such as `poi_name`. Hashtags are joined by spaces; other lists are JSON."""

    def write(self, records: Records) -> None:
        columns = dict(_flat_columns(records, self._schema))
        text = io.StringIO()
        writer = csv.writer(text)
        if not self._started:
            writer.writerow(columns)
            self._started = True
        writer.writerows(zip(*columns.values(), strict=True))
        self._file.write(text.getvalue().encode())

    def finish(self) -> None:
        self.write([])


def _flat_columns(records: Sequence[Any], schema: Schema, prefix: str = "") -> Iterator[tuple[str, list[Any]]]:
    for name, kind in schema.items():
        cells = [record.get(name) if record else None for record in records]
        if isinstance(kind, Mapping):
            yield from _flat_columns(cells, kind, f"{prefix}{name}_")
            continue
        if kind == [str]:
            cells = [" ".join(cell or ()) for cell in cells]
        if kind is str or kind == [str]:  # a spreadsheet shows what follows an apostrophe as text
            cells = [f"'{cell}" if cell and _FORMULA.match(cell) else cell for cell in cells]
        elif kind not in (int, float):
            cells = list(map(json_text, cells))
        yield prefix + name, cells


class GeoJsonWriter(Writer):
    """One feature a record, with the whole record as its properties."""

    _OPENING = b'{"type":"FeatureCollection","features":[\n'

    def write(self, records: Records) -> None:
        if records:
            self._file.write(b",\n" if self._started else self._OPENING)
            features = ({"type": "Feature", "geometry": self._geometry(r), "properties": r} for r in records)
            self._file.write(b",\n".join(map(orjson.dumps, features)))
            self._started = True

    def finish(self) -> None:
        self._file.write(b"\n]}\n" if self._started else self._OPENING + b"]}\n")


class ParquetWriter(Writer):
    def __init__(self, file: IO[bytes], schema: Schema, geometry: Geometry) -> None:
        import pyarrow.parquet as pq

        super().__init__(file, schema, geometry)
        self._waiting = [to_arrow([], schema)]
        self._parquet = pq.ParquetWriter(file, self._waiting[0].schema, compression="zstd")

    def write(self, records: Records) -> None:
        self._waiting.append(to_arrow(records, self._schema))
        if sum(map(len, self._waiting)) >= _ROW_GROUP:
            self._write_group()

    def _write_group(self) -> None:
        import pyarrow as pa

        if self._waiting:
            self._parquet.write_table(pa.concat_tables(self._waiting))
        self._waiting = []

    def finish(self) -> None:
        self._write_group()
        self._parquet.close()

    def abandon(self) -> None:
        self._parquet.close()
