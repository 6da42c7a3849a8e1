"""Where records go: standard output, or a file that is replaced only once it is complete."""

import bz2
import gzip
import lzma
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

from geochirp.output.schema import Schema
from geochirp.output.writers import CsvWriter, GeoJsonWriter, Geometry, JsonLinesWriter, ParquetWriter, Writer, point_of
from stream.errors import GeochirpError

FORMATS: dict[str, type[Writer]] = {
    "jsonl": JsonLinesWriter,
    "csv": CsvWriter,
    "parquet": ParquetWriter,
    "geojson": GeoJsonWriter,
}


def _zstd(file: IO[bytes]) -> Any:
    import pyarrow as pa

    return pa.CompressedOutputStream(file, "zstd")


_COMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": lambda file: gzip.GzipFile("", "wb", 6, file, mtime=0),
    ".bz2": partial(bz2.BZ2File, mode="wb"),
    ".xz": partial(lzma.LZMAFile, mode="wb"),
    ".zst": _zstd,
}


@contextmanager
def open_writer(
    path: str | Path | None, format: str | None, schema: Schema, geometry: Geometry = point_of
) -> Iterator[Writer]:
    """Without a format, the file's suffix decides, and then JSON Lines. A suffix such as `.gz` compresses."""
    target = None if path is None or str(path) == "-" else Path(path)
    suffixes = [suffix.lower() for suffix in target.suffixes] if target else []
    compressor = _COMPRESSORS.get(suffixes.pop()) if suffixes and suffixes[-1] in _COMPRESSORS else None
    format = format or (suffixes[-1][1:] if suffixes and suffixes[-1][1:] in FORMATS else "jsonl")
    if format == "parquet" and target is None and sys.stdout.isatty():
        raise GeochirpError("Parquet is not for a terminal; name a file with -o")
    with ExitStack() as stack:
        file = stack.enter_context(_replacing(target)) if target else sys.stdout.buffer
        writer = FORMATS[format](stack.enter_context(compressor(file)) if compressor else file, schema, geometry)
        try:
            yield writer
        except BaseException:
            writer.abandon()
            raise
        writer.finish()
        if target is None:
            file.flush()


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    in_place = path.exists() and not path.is_file()  # a device or a pipe
    target = path if in_place else path.resolve()
    draft = target if in_place else target.with_name(f".{target.name}.{os.getpid()}.part")
    try:
        file = draft.open("wb")
    except OSError as error:
        raise GeochirpError(f"cannot write {path}: {error.strerror}") from error
    if in_place:
        with file:
            yield file
        return
    try:
        with file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
