"""Times as they are written, to milliseconds since the epoch."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import repeat
from operator import sub
from typing import Any

import numpy as np

from stream.arrays import Array
from stream.errors import GeochirpError
from stream.files.values import SCIENTIFIC, Fault, Faults, each, is_blank, shown
from stream.posts.batch import NO_TIME

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
_MILLISECOND = timedelta(milliseconds=1)
_FIRST_MS, _LAST_MS = -62_135_596_800_000, 253_402_300_799_999  # the years 1 to 9999

_MONTH_NAMES = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_MONTHS = {name: f"{number:02}" for number, name in enumerate(_MONTH_NAMES, 1)}
_ZONE_HOURS = {
    "EST": -5,
    "EDT": -4,
    "CDT": -5,
    "MST": -7,
    "MDT": -6,
    "PST": -8,
    "PDT": -7,
    "CET": 1,
    "CEST": 2,
    "JST": 9,
}
_NUMBER = re.compile(r"-?[0-9]{1,20}(?:[.,][0-9]+)?")
_COMPACT = re.compile(r"((?:19|20)\d\d[01]\d[0-3]\d)(\d{6})?")
_YEAR_LAST = re.compile(r"(?<![\d:./-])([0-9]{1,2})([-/.])([0-9]{1,2})\2([0-9]{4}|[0-9]{2})(?!\d)")


def twitter_to_iso(time: Any) -> Any:
    """`Thu Apr 30 14:03:11 +0000 2015` in ISO order, which is far quicker to parse; anything else is unchanged."""
    if type(time) is str and len(time) == 30 and time[19:26] == " +0000 " and (month := _MONTHS.get(time[4:7])):
        return f"{time[26:]}-{month}-{time[8:10]}T{time[11:19]}Z"
    return time


class TimeReader:
    """Reads the times of one file or topic.

    Given a `file`, it learns from dates such as 30/04/2015 whether days or months come first, and stops the command
    where it cannot tell. On a topic each record stands alone, and an ambiguous one is rejected.
    """

    def __init__(self, timezone: tzinfo = UTC, date_order: str | None = None, file: str | None = None) -> None:
        self._timezone, self._date_order, self._file = timezone, date_order, file

    def column(self, cells: Sequence[Any], rows: Sequence[int], faults: Faults) -> Array:
        try:
            since_epoch = map(sub, map(datetime.fromisoformat, cells), repeat(_EPOCH))
            seconds = np.fromiter(map(timedelta.total_seconds, since_epoch), np.float64, len(cells))
            if not len(cells) or (seconds.min() > 0 and seconds.max() < 4e9):  # where a float holds every microsecond
                return np.rint(seconds * 1e6).astype(np.int64) // 1000
        except (TypeError, ValueError):
            pass
        doubts: Faults = {}
        times = each(self.one, cells, doubts, NO_TIME)
        ambiguous = [row for row, (reason, _) in doubts.items() if reason == "ambiguous_date"]
        if ambiguous and self._file:
            if self._date_order is None:
                raise GeochirpError(f"{self._file} row {rows[ambiguous[0]]}: {doubts[ambiguous[0]][1]}")
            return self.column(cells, rows, faults)
        for row, fault in doubts.items():
            faults.setdefault(row, fault)
        return np.array(times, np.int64)

    def one(self, cell: Any) -> int:
        if is_blank(cell):
            return NO_TIME
        try:
            time = self._parse(str(cell).strip()) if type(cell) in (str, int, float) else None
            if isinstance(time, datetime):
                time = ((time if time.tzinfo else time.replace(tzinfo=self._timezone)) - _EPOCH) // _MILLISECOND
            if time is not None and _FIRST_MS <= time <= _LAST_MS:
                return time
        except Fault:
            raise
        except (ValueError, ArithmeticError):
            pass
        raise Fault("bad_time", f"{shown(cell)} is not a time; write it as 2015-04-30T14:03:11Z or in epoch seconds")

    def _parse(self, text: str) -> datetime | int | None:
        if len(text) > 80:
            return None
        if _NUMBER.fullmatch(text):
            return _from_number(text.replace(",", "."))
        if SCIENTIFIC.fullmatch(text):
            if len(text) < 15:
                raise Fault("bad_time", f"the time {text} was rounded by a spreadsheet; export it again as text")
            return _from_number(f"{float(text.replace(',', '.')):.0f}")
        try:
            return datetime.fromisoformat(twitter_to_iso(text))
        except ValueError:
            text = _YEAR_LAST.sub(self._year_first, text, count=1)
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            return _from_words(text)

    def _year_first(self, date: re.Match[str]) -> str:
        first, second, year = int(date[1]), int(date[3]), date[4]
        order = self._date_order
        if order is None and first != second:
            if first <= 12 and second <= 12 and date[2] != ".":  # nobody who writes dots puts the month first
                raise Fault(
                    "ambiguous_date", f"{date[0]} may be day or month first; use --date-order dmy or --date-order mdy"
                )
            order = "mdy" if second > 12 else "dmy"
            if self._file:
                self._date_order = order
        month, day = (first, second) if order == "mdy" else (second, first)
        return f"{year if len(year) == 4 else '20' + year}-{month:02}-{day:02}"


def _from_number(text: str) -> datetime | int:
    if compact := _COMPACT.fullmatch(text):
        return datetime.fromisoformat(f"{compact[1]}T{compact[2] or '00'}")
    number = float(text) if "." in text else int(text)
    if 30_000 < number < 80_000:  # a spreadsheet's count of days, for 1982 to 2118
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))
    if abs(number) < 1e11:
        return round(number * 1e6) // 1000
    return int(number) // (1 if number < 1e14 else 1000 if number < 1e17 else 1_000_000)


def _from_words(text: str) -> datetime | None:
    from dateutil import parser

    text = re.sub(r"(?:GMT|UTC)(?=[-+]\d)| \(.*\)$", "", text)  # dateutil reads GMT+2 as POSIX does: two hours west
    if re.match(r"\d{4}-(1[3-9]|[2-9]\d)-", text):  # dateutil would quietly take the month for the day
        return None
    time = parser.parse(text, default=datetime.min, tzinfos=_zone)
    return time if time.year > 1 else None


def _zone(name: str | None, offset: int | None) -> int | None:
    if offset is not None or name is None:
        return offset
    if name not in _ZONE_HOURS:
        raise Fault("bad_time", f"the time zone {name} is unknown or ambiguous; write its offset, as in +05:30")
    return _ZONE_HOURS[name] * 3600
