"""A file or standard input as a stream of bytes, decompressed and in UTF-8."""

import bz2
import codecs
import gzip
import lzma
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from io import BufferedReader
from itertools import chain
from pathlib import Path
from typing import Any

from stream.errors import GeochirpError
from stream.files.options import MAX_RECORD_BYTES

CHUNK_BYTES = 2**20
TOO_LARGE = f"it is larger than the limit of {MAX_RECORD_BYTES // 2**20} MiB a record"
PARQUET_MAGIC = b"PAR1"

_OSMIUM = "convert it with `osmium export -a type,id -f geojsonseq -o places.geojsonl FILE`"
_FOREIGN = {
    rb"(?s).{6}OSMHeader": f"this is an OpenStreetMap PBF file; {_OSMIUM}",
    rb"(?s)<\?xml.{,200}<osm ": f"this is OpenStreetMap XML; ask Overpass for [out:json], or {_OSMIUM}",
    rb"(?i)\s*<(\?xml|!doctype|html)": "this is XML or a web page, perhaps the error page of a failed download",
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": "this is a workbook or a zip archive; save it as CSV UTF-8, or unpack it",
    rb"(?s).{257}ustar(\0|  \0)": "this is a tar archive; unpack it",
}


@dataclass
class Source:
    name: str
    head: bytes  # the first chunk, to recognise the format by
    chunks: Iterator[bytes]  # all of them, the head included
    path: Path | None = None  # set where the bytes can also be read in place, in any order

    def blocks(self) -> Iterator[bytes | None]:
        """Runs of whole lines. None stands for one line that is past the limit, which is never held in memory."""
        unfinished: list[bytes] = []
        size = 0
        for chunk in self.chunks:
            end = chunk.rfind(b"\n") + 1 or chunk.rfind(b"\r", 0, -1) + 1
            if not end:
                size += len(chunk)
                unfinished = [] if size > MAX_RECORD_BYTES else [*unfinished, chunk]
                continue
            start = 0
            if size > MAX_RECORD_BYTES:
                yield None
                start = len(chunk.splitlines(keepends=True)[0])
            yield b"".join([*unfinished, chunk[start:end]])
            unfinished, size = [chunk[end:]], len(chunk) - end
        if size:
            yield None if size > MAX_RECORD_BYTES else b"".join(unfinished)

    def not_text(self, encoding: str = "UTF-8", line: int | None = None) -> GeochirpError:
        where = f"{self.name} line {line}" if line else self.name
        return GeochirpError(
            f"{where}: not {encoding} text; name its encoding, as in --encoding cp1252 or --encoding utf-16"
        )


def name_of(path: str | Path) -> str:
    return "standard input" if str(path) == "-" else str(path).encode(errors="replace").decode()


@contextmanager
def open_source(path: str | Path, encoding: str | None = None) -> Iterator[Source]:
    name = name_of(path)
    with ExitStack() as stack:
        try:
            opened: Any = sys.stdin.buffer if str(path) == "-" else stack.enter_context(Path(path).open("rb"))
        except OSError as error:
            raise GeochirpError(f"{name}: {error.strerror}") from error
        file = BufferedReader(opened)  # whose peek waits for the first bytes of a pipe
        stream = _decompressed(file)
        chunks = _chunks(stream, name)
        head = next(chunks, b"")
        source = Source(name, head, chain([head], chunks))
        if stream is file and str(path) != "-" and file.seekable():
            source.path = Path(path)
        for magic, advice in _FOREIGN.items():
            if re.match(magic, head):
                raise GeochirpError(f"{name}: {advice}")
        if not head.startswith(PARQUET_MAGIC):
            chunks = _as_utf8(source, source.chunks, encoding) if encoding else source.chunks
            source.head = next(chunks, b"").removeprefix(codecs.BOM_UTF8)
            source.chunks = chain([source.head], chunks)
        yield source


def _decompressed(file: BufferedReader) -> Any:
    magic = file.peek(6)
    if magic.startswith(b"\x1f\x8b"):
        return gzip.open(file)
    if re.match(rb"BZh[1-9]", magic):
        return bz2.open(file)
    if magic.startswith(b"\xfd7zXZ"):
        return lzma.open(file)
    if magic.startswith((b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18")):
        import pyarrow as pa

        return pa.CompressedInputStream(file, "zstd")
    return file


def _chunks(stream: Any, name: str) -> Iterator[bytes]:
    try:
        while chunk := stream.read(CHUNK_BYTES):
            yield chunk
    except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
        raise GeochirpError(f"{name}: the file is damaged or cut off ({error})") from error


def _as_utf8(source: Source, chunks: Iterator[bytes], encoding: str) -> Iterator[bytes]:
    try:
        yield from (text.encode() for text in codecs.iterdecode(chunks, encoding))
    except UnicodeError as error:
        raise source.not_text(encoding) from error
