"""CSV and its kin: finding the separator and the header, then rows in bulk."""

import codecs
import csv
import io
from collections.abc import Iterator
from itertools import islice
from typing import Any

from stream.errors import GeochirpError
from stream.files.fields import Fields, Table
from stream.files.options import MAX_COLUMNS, MAX_RECORD_BYTES
from stream.files.source import CHUNK_BYTES, TOO_LARGE, Source
from stream.tally import Dropped

_SEPARATORS = ",\t;|"
_TITLE_ROWS = 50  # the header may be this far down
_CELLS_OMITTED = 100  # at most this many empty cells may be left off the end of a row
_CUT_SHORT = "unexpected end of data"  # how the csv module says that a quote is still open

csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_BYTES))


def read_delimited(source: Source, fields: Fields) -> Iterator[Table]:
    """Rows are numbered as a spreadsheet shows them, so a line break inside a cell starts no new one."""
    if not source.head.strip() and len(source.head) < CHUNK_BYTES:
        return
    separator, padded, header_row, names = _find_header(source, fields)
    needed = max(fields.find(names).values()) + 1
    seen = 0
    for rows in _split(source, separator, padded):
        skipped = max(header_row - seen, 0)
        yield _table(names, rows[skipped:], seen + skipped + 1, needed)
        seen += len(rows)


def _find_header(source: Source, fields: Fields) -> tuple[str, bool, int, tuple[str, ...]]:
    """The separator, whether a space follows it, and the number and names of the row that names the most fields."""
    try:
        head = codecs.getincrementaldecoder("utf-8")().decode(source.head)
    except UnicodeDecodeError as error:
        raise source.not_text(line=1 + source.head.count(b"\n", 0, error.start)) from error
    best: tuple[str, bool, int, tuple[str, ...]] = (",", False, 1, ())
    best_score = (False, -1, False)
    lines = list(islice(io.StringIO(head, newline=""), 4 * _TITLE_ROWS))
    for separator in _SEPARATORS:
        rows, _ = _parse(lines, separator, padded=False, final=True)
        for number, row in enumerate(rows[:_TITLE_ROWS], 1):
            padded = len(row) > 1 and all(cell.startswith(" ") for cell in row[1:])
            names = tuple(cell.strip().strip('"') for cell in row[: MAX_COLUMNS + 1])
            complete = not fields.missing(names)
            score = (complete, len(fields.find(names)), len(names) > 1)
            if score > best_score:
                best, best_score = (separator, padded, number, names), score
            if complete:
                break
    if len(best[3]) > MAX_COLUMNS:
        raise GeochirpError(f"{source.name} row {best[2]}: there are more columns than the limit of {MAX_COLUMNS:,}")
    fields.require(best[3], source.name)
    return best


def _split(source: Source, separator: str, padded: bool) -> Iterator[list[list[str]]]:
    unfinished: list[str] = []
    line = 1
    for block in source.blocks():
        if block is None or sum(map(len, unfinished)) > MAX_RECORD_BYTES:
            raise GeochirpError(f"{source.name} line {line - len(unfinished)}: {TOO_LARGE}; is a quote left open?")
        try:
            lines = io.StringIO(block.decode(), newline="").readlines()
        except UnicodeDecodeError as error:
            raise source.not_text(line=line + block.count(b"\n", 0, error.start)) from error
        line += len(lines)
        rows, unfinished = _parse(unfinished + lines, separator, padded, final=False)
        yield rows
    if unfinished:
        yield _parse(unfinished, separator, padded, final=True)[0]


def _parse(lines: list[str], separator: str, padded: bool, final: bool) -> tuple[list[list[str]], list[str]]:
    """The rows in these lines, and the lines of a last row whose quoted cell goes on in the next block."""

    def reader_from(line: int, **dialect: Any) -> Any:
        rest = map(lines.__getitem__, range(line, len(lines))) if line else lines
        return csv.reader(rest, delimiter=separator, skipinitialspace=padded, strict=True, **dialect)

    rows = []
    start = 0
    while True:
        reader, done = reader_from(start), 0
        try:
            for row in reader:
                rows.append(row)
                done = reader.line_num
            return rows, []
        except csv.Error as error:
            failure, last = str(error), start + reader.line_num - 1
        start += done
        if '\\"' in lines[last] and _CUT_SHORT not in failure:  # as Spark and MySQL write a quote
            reader = reader_from(start, escapechar="\\", doublequote=False)
            try:
                rows.append(next(reader))
                start += reader.line_num
                continue
            except csv.Error as error:
                failure = str(error)
        if _CUT_SHORT in failure and not final:
            return rows, lines[start:]
        # A program that quotes nothing wrote a text that starts with a quote, which must not swallow the rows below.
        rows.append(lines[start].rstrip("\r\n").split(separator))
        rows += [next(csv.reader([line], delimiter=separator)) for line in lines[start + 1 : last]]
        start = max(last, start + 1)


def _table(names: tuple[str, ...], rows: list[list[str]], first: int, needed: int) -> Table:
    width = len(names)
    if set(map(len, rows)) == {width}:
        columns = list(zip(*rows, strict=True))
        last = columns[needed - 1]
        if names[needed - 1] not in last and all(map(any, rows)):
            return Table(names, columns, range(first, first + len(rows)))
    kept, numbers, broken = [], [], []
    for number, row in enumerate(rows, first):
        if not "".join(row).strip() or tuple(cell.strip("\ufeff ") for cell in row) == names:
            continue  # an empty row, or the header again where files were joined
        if len(row) < max(needed, width - _CELLS_OMITTED) or "".join(islice(row, width, None)).strip():
            cause = "is a separator or a line break left unquoted?"
            broken.append(Dropped(number, "bad_row", f"it has {len(row)} cells but the header has {width}; {cause}"))
        else:
            kept.append(row[:width] + [""] * (width - len(row)))
            numbers.append(number)
    return Table(names, list(zip(*kept, strict=True)) or [()] * width, numbers, broken)
