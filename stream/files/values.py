"""Cells as people and programs write them, turned into ids, numbers and text.

Each column has a quick way for when all is as expected, and a careful way, a cell at a time, that gives the same.
"""

import math
import re
import string
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from datetime import date, time
from decimal import Decimal
from typing import Any, TypeVar

import numpy as np
import orjson

from stream.arrays import Array
from stream.files.options import MAX_NAME_CHARACTERS, MAX_NESTING, MAX_TEXT_CHARACTERS

T = TypeVar("T")
Faults = dict[int, tuple[str, str]]  # a row's first reason to be dropped, and the detail if it is a rejection

BLANKS = frozenset(["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NaT", "NULL", "null", "None", "<NA>", "\\N", "-"])
TOO_DEEP = f"it is nested deeper than the limit of {MAX_NESTING} levels"
SCIENTIFIC = re.compile(r"\d(?:[.,]\d+)?[eE]\+\d+")

_ONLY_PLAIN_TYPES = orjson.OPT_PASSTHROUGH_DATETIME | orjson.OPT_PASSTHROUGH_DATACLASS
_USUAL_IN_IDS = (string.ascii_letters + string.digits + "_-/:@").encode()
_SURROGATE = re.compile("[\ud800-\udfff]")
_HEMISPHERE = re.compile(r"([\d.]+) ?°? ?([NSEW])")
_WHOLE_FLOAT = re.compile(r"(\d+)\.0")
_TRUE, _FALSE = {"1", "1.0", "true", "t", "yes", "y"}, {"0", "0.0", "false", "f", "no", "n"}


class Fault(ValueError):
    """A row's reason for rejection, and a detail that helps to put it right."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(detail)
        self.reason, self.detail = reason, detail


def shown(value: Any) -> str:
    text = repr(value)
    return text if len(text) <= 60 else text[:57] + "..."


def each(convert: Callable[[Any], T], cells: Sequence[Any], faults: Faults, otherwise: T) -> list[T]:
    converted = []
    for row, cell in enumerate(cells):
        try:
            converted.append(convert(cell))
        except Fault as fault:
            faults.setdefault(row, (fault.reason, fault.detail))
            converted.append(otherwise)
    return converted


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and cell.strip() in BLANKS)


def to_id(cell: Any) -> str | None:
    if is_blank(cell):
        return None
    if isinstance(cell, str):
        cell = cell.strip()
        if len(cell) > MAX_NAME_CHARACTERS:
            raise Fault("bad_id", f"an id is longer than the limit of {MAX_NAME_CHARACTERS:,} characters")
        if whole := _WHOLE_FLOAT.fullmatch(cell):  # pandas writes a column of integers with gaps this way
            return whole[1]
        if not SCIENTIFIC.fullmatch(cell):
            return cell
    elif type(cell) is int or (type(cell) is float and cell.is_integer() and abs(cell) < 2**53):
        return str(int(cell))
    elif type(cell) is not float or abs(cell) < 2**53:
        raise Fault("bad_id", f"{shown(cell)} is not an id")
    raise Fault(
        "rounded_id",
        f"the id {shown(cell)} lost digits when a spreadsheet or script took it for a number; "
        "export the ids again as text, or ignore them with --column id= or --column user_id=",
    )


def to_ids(cells: Sequence[Any], faults: Faults) -> list[Any]:
    kinds = set(map(type, cells))
    if kinds == {str}:
        unusual = "".join(cells).encode().translate(None, _USUAL_IN_IDS)
        if not unusual and BLANKS.isdisjoint(cells) and max(map(len, cells)) <= MAX_NAME_CHARACTERS:
            return list(cells)
    elif kinds == {int}:
        return list(map(str, cells))
    return each(to_id, cells, faults, None)


def to_text(cell: Any) -> str:
    if cell is None or isinstance(cell, str):
        return cell or ""
    if isinstance(cell, list | dict):
        raise Fault("bad_text", f"{shown(cell)} is not text")
    return str(cell)  # a spreadsheet made a number of it


def unescape(text: str) -> str:
    """Undo Twitter's escaping, which tables made from tweets carry too."""
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def to_texts(cells: Sequence[Any], faults: Faults, escaped: bool = True) -> list[str]:
    texts = cells if set(map(type, cells)) == {str} else each(to_text, cells, faults, "")
    if max(map(len, texts), default=0) > MAX_TEXT_CHARACTERS:
        detail = f"its text is longer than the limit of {MAX_TEXT_CHARACTERS:,} characters"
        for row, text in enumerate(texts):
            if len(text) > MAX_TEXT_CHARACTERS:
                faults.setdefault(row, ("too_large", detail))
    return [unescape(text) if "&" in text else text for text in texts] if escaped else list(texts)


def to_flag(cell: Any) -> bool | None:
    if is_blank(cell):
        return None
    word = str(cell).strip().lower()
    if word not in _TRUE and word not in _FALSE:
        raise Fault("bad_flag", f"{shown(cell)} is neither 1 nor 0")
    return word in _TRUE


def to_degrees(cell: Any) -> float:
    """NaN where the cell is blank."""
    if is_blank(cell):
        return math.nan
    number = cell
    if isinstance(cell, str):
        number = unicodedata.normalize("NFKC", cell).strip().removesuffix("°")
        number = number.replace(",", ".").replace("\N{MINUS SIGN}", "-")
        if compass := _HEMISPHERE.fullmatch(number):
            number = "-" * (compass[2] in "SW") + compass[1]
    try:
        if not isinstance(cell, bool):
            return float(number)
    except (TypeError, ValueError):
        pass
    raise Fault("bad_coordinates", f"{shown(cell)} is not a number of degrees")


def to_degrees_column(cells: Sequence[Any], faults: Faults) -> Array:
    kinds = set(map(type, cells))
    if kinds <= {float, int, type(None)}:
        return np.array(cells, np.float64)
    if kinds == {str}:
        try:
            return np.fromiter(map(float, cells), np.float64, len(cells))
        except ValueError:
            pass
    return np.array(each(to_degrees, cells, faults, math.nan), np.float64)


def as_json(value: Any) -> bytes:
    """The JSON of `plain(value)`, which is seldom worth making first."""
    try:
        return orjson.dumps(value, default=plain, option=_ONLY_PLAIN_TYPES)
    except orjson.JSONEncodeError:  # a key that is no string, half of a surrogate pair, or a huge integer
        return orjson.dumps(plain(value))


def plain(value: Any, depth: int = 0) -> Any:
    """A value from anywhere as one that JSON can hold: no NaN, half of a surrogate pair or integer past 64 bits."""
    if isinstance(value, str):
        return str(value) if value.isascii() else _SURROGATE.sub("\N{REPLACEMENT CHARACTER}", value)
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, int):
        return int(value) if -(2**63) <= value < 2**64 else str(Decimal(value))
    if isinstance(value, Mapping | list | tuple | set):
        if depth >= MAX_NESTING:
            raise Fault("too_deep", TOO_DEEP)
        if isinstance(value, Mapping):
            return {plain(str(key)): plain(item, depth + 1) for key, item in value.items()}
        return [plain(item, depth + 1) for item in value]
    if isinstance(value, date | time):
        return None if value != value else value.isoformat()  # pandas' missing time is unequal to itself
    if isinstance(value, bytes):
        return value.hex()
    if isinstance(value, np.generic | np.ndarray) and not isinstance(value, np.datetime64 | np.longdouble):
        return plain(value.tolist(), depth)
    return plain(str(value))
