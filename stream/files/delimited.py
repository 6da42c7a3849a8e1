"""CSV and its kin: finding the separator and the header, then rows in bulk."""

import codecs
import csv
import io
from collections.abc import Iterator
from itertools import islice

from stream.errors import GeochirpError
from stream.files.fields import Fields, Table
from stream.files.options import MAX_RECORD_BYTES
from stream.files.source import TOO_LARGE, Source
from stream.tally import Dropped

_SEPARATORS = ",\t;|"
_TITLE_ROWS = 50  # the header may be this far down
_HEADER_BYTES = 2**16

csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_BYTES))


def read_delimited(source: Source, fields: Fields) -> Iterator[Table]:
    """Rows are numbered as a spreadsheet shows them, so a line break inside a cell starts no new one."""
    if not source.head.strip():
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
        head = codecs.getincrementaldecoder("utf-8")().decode(source.head[:_HEADER_BYTES])
    except UnicodeDecodeError as error:
        raise source.not_text(line=1 + source.head.count(b"\n", 0, error.start)) from error
    best: tuple[str, bool, int, tuple[str, ...]] = (",", False, 1, ())
    best_score = (False, -1, False)
    for separator in _SEPARATORS:
        rows, _ = _parse(_lines(head)[: 4 * _TITLE_ROWS], separator, padded=False, final=True)
        for number, row in enumerate(rows[:_TITLE_ROWS], 1):
            padded = len(row) > 1 and all(cell.startswith(" ") for cell in row[1:])
            names = tuple(cell.strip().strip('"') for cell in row)
            complete = not fields.missing(names)
            score = (complete, len(fields.find(names)), len(names) > 1)
            if score > best_score:
                best, best_score = (separator, padded, number, names), score
            if complete:
                break
    fields.require(best[3], source.name)
    return best


def _lines(text: str) -> list[str]:
    return io.StringIO(text, newline="").readlines()


def _split(source: Source, separator: str, padded: bool) -> Iterator[list[list[str]]]:
    unfinished: list[str] = []
    line = 1
    for block in source.blocks():
        if block is None or sum(map(len, unfinished)) > MAX_RECORD_BYTES:
            raise GeochirpError(f"{source.name} line {line - len(unfinished)}: {TOO_LARGE}; is a quote left open?")
        try:
            lines = _lines(block.decode())
        except UnicodeDecodeError as error:
            raise source.not_text(line=line + block.count(b"\n", 0, error.start)) from error
        line += len(lines)
        rows, unfinished = _parse(unfinished + lines, separator, padded, final=False)
        yield rows
    if unfinished:
        yield _parse(unfinished, separator, padded, final=True)[0]


def _parse(lines: list[str], separator: str, padded: bool, final: bool) -> tuple[list[list[str]], list[str]]:
    """The rows in these lines, and the lines of a last row whose quoted cell goes on in the next block."""
    rows = []
    start = 0
    while True:
        rest = map(lines.__getitem__, range(start, len(lines))) if start else lines
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=padded, strict=True)
        done = 0
        try:
            for row in reader:
                rows.append(row)
                done = reader.line_num
            return rows, []
        except csv.Error as error:
            if not final and "unexpected end" in str(error):
                return rows, lines[start + done :]
        # A program that quotes nothing wrote a text that starts with a quote, which must not swallow the rows below.
        rows.append(lines[start + done].rstrip("\r\n").split(separator))
        start += done + 1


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
        if len(row) < needed or "".join(islice(row, width, None)).strip():
            cause = "is a separator or a line break left unquoted?"
            broken.append(Dropped(number, "bad_row", f"it has {len(row)} cells but the header has {width}; {cause}"))
        else:
            kept.append(row[:width] + [""] * (width - len(row)))
            numbers.append(number)
    return Table(names, list(zip(*kept, strict=True)) or [()] * width, numbers, broken)
