"""One writer a format. Each takes records a batch at a time and holds few."""

from collections.abc import Callable, Mapping, Sequence
from typing import IO, Any, TypedDict

import msgspec
import orjson

from geochirp.output.schema import Schema

Records = Sequence[Mapping[str, Any]]
Geometry = Callable[[Mapping[str, Any]], Any]  # a record's GeoJSON geometry

_ROW_GROUP = 65_536


class _Position(TypedDict, total=False):
    lat: float | None
    lon: float | None


_decode_position = msgspec.json.Decoder(_Position).decode


def point_of(record: Mapping[str, Any]) -> dict[str, Any] | None:
    return None if record.get("lat") is None else {"type": "Point", "coordinates": [record["lon"], record["lat"]]}


class Writer:
    def __init__(self, file: IO[bytes], schema: Schema, geometry: Geometry) -> None:
        self._file, self._schema, self._geometry = file, schema, geometry
        self._started = False

    def write(self, records: Records) -> None:
        self.write_lines(list(map(orjson.dumps, records)))

    def write_lines(self, lines: Sequence[bytes]) -> None:
        """Write records that are JSON already, without their line ends."""
        raise NotImplementedError

    def finish(self) -> None:
        """Write whatever ends the file."""

    def abandon(self) -> None:
        """Let go of the file after a failure."""


class JsonLinesWriter(Writer):
    def write_lines(self, lines: Sequence[bytes]) -> None:
        self._file.write(b"\n".join([*lines, b""]))


class CsvWriter(Writer):
    def write_lines(self, lines: Sequence[bytes]) -> None:
        import pyarrow.csv

        from geochirp.output.tables import to_spreadsheet

        text, options = pyarrow.BufferOutputStream(), pyarrow.csv.WriteOptions(include_header=not self._started)
        pyarrow.csv.write_csv(to_spreadsheet(lines, self._schema), text, options)
        self._file.write(text.getvalue())
        self._started = True

    def finish(self) -> None:
        self.write_lines([])


class GeoJsonWriter(Writer):
    """One feature a record, with the whole record as its properties."""

    _OPENING = b'{"type":"FeatureCollection","features":[\n'
    _FEATURE = b'{"type":"Feature","geometry":%b,"properties":%b}'

    def write_lines(self, lines: Sequence[bytes]) -> None:
        if lines:
            records: Any = map(_decode_position if self._geometry is point_of else orjson.loads, lines)
            features = zip(map(orjson.dumps, map(self._geometry, records)), lines, strict=True)
            self._file.write(b",\n" if self._started else self._OPENING)
            self._file.write(b",\n".join(map(self._FEATURE.__mod__, features)))
            self._started = True

    def finish(self) -> None:
        self._file.write(b"\n]}\n" if self._started else self._OPENING + b"]}\n")


class ParquetWriter(Writer):
    def __init__(self, file: IO[bytes], schema: Schema, geometry: Geometry) -> None:
        import pyarrow.parquet as pq

        from geochirp.output.tables import to_arrow

        super().__init__(file, schema, geometry)
        self._waiting = [to_arrow([], schema)]
        self._parquet = pq.ParquetWriter(file, self._waiting[0].schema, compression="zstd")

    def write_lines(self, lines: Sequence[bytes]) -> None:
        from geochirp.output.tables import to_arrow

        self._waiting.append(to_arrow(lines, self._schema))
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
