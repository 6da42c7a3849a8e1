"""Parquet files and Arrow tables, turned into columns of plain values."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from stream.errors import GeochirpError
from stream.files.fields import Fields, Table
from stream.files.source import Source
from stream.files.values import Faults, each, plain
from stream.tally import Dropped

_ROWS_A_CHUNK = 8192


def read_parquet(source: Source, fields: Fields, all_columns: bool) -> Iterator[Table]:
    with ExitStack() as stack:
        file: Any = source.path
        if file is None:  # Parquet keeps its index at the end, so a pipe has to be written out first
            file = stack.enter_context(tempfile.TemporaryFile())
            file.writelines(source.chunks)
        try:
            parquet = stack.enter_context(pq.ParquetFile(file, buffer_size=2**20, pre_buffer=False))
            names = tuple(parquet.schema_arrow.names)
            fields.require(names, source.name)
            wanted = None if all_columns else [names[at] for at in fields.find(names).values()]
            first = 1
            for batch in parquet.iter_batches(_ROWS_A_CHUNK, columns=wanted, use_threads=False):
                yield table_of(batch, first)
                first += len(batch)
        except (pa.ArrowException, OSError, UnicodeError, OverflowError) as error:
            cause = " ".join(str(error).split())[:200]
            raise GeochirpError(f"{source.name}: the Parquet file is damaged or cut off ({cause})") from error


def table_of(batch: Any, first: int) -> Table:
    """An Arrow table or record batch, whose rows are numbered from `first`."""
    names = tuple("" if name.startswith("__index_level_") else name for name in batch.schema.names)
    faults: Faults = {}
    columns = [_cells(column, faults) for column in batch.columns]
    if not faults:
        return Table(names, columns, range(first, first + len(batch)))
    kept = [row for row in range(len(batch)) if row not in faults]
    broken = [Dropped(first + row, *fault) for row, fault in faults.items()]
    return Table(names, [[column[row] for row in kept] for column in columns], [first + row for row in kept], broken)


def _cells(column: Any, faults: Faults) -> list[Any]:
    kind = column.type
    if pa.types.is_dictionary(kind):
        return _cells(column.cast(kind.value_type), faults)
    if pa.types.is_timestamp(kind):  # as text: nanoseconds would otherwise need pandas
        times = column.cast(pa.timestamp("us"), safe=False).cast(pa.string()).to_pylist()
        zone = "Z" if kind.tz else ""
        return [time and f"{time[:10]}T{time[11:].removesuffix('.000000')}{zone}" for time in times]
    if pa.types.is_float32(kind):  # by way of text, so that 40.7415 does not become 40.74150085
        column = column.cast(pa.string()).cast(pa.float64())
    cells: list[Any] = column.to_pylist()
    if pa.types.is_floating(kind):
        return [cell if cell is not None and cell - cell == 0 else None for cell in cells]  # no NaN or infinity
    if pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_integer(kind):
        return cells
    return each(plain, cells, faults, None)
