"""The whole cluster's counts, as every worker folds them from the changelog."""

from collections import defaultdict
from collections.abc import Iterable, MutableMapping
from typing import NamedTuple

import cramjam
import msgspec

from stream.errors import GeochirpError
from stream.tags.window import TagWindow
from stream.web.activity import PlaceActivity
from stream.worker.counts.coverage import Coverage
from stream.worker.counts.ledger import Change
from stream.worker.counts.segments import FORMAT, Contents, Segment, Span, decode_segment, format_of

_START_AFRESH = "or count afresh under a new --app-id (with --start-from, to read less than the whole input)"


class Entry(NamedTuple):
    """What the table keeps of a record once its rows are in the window."""

    pane: int  # that of its newest post
    size: int


class Counts:
    def __init__(self, table: MutableMapping[bytes, Entry], changelog: str, resolution: int, window_ms: int) -> None:
        self.table = table
        self.table_bytes = 0
        self.window = TagWindow(window_ms, resolution)
        self.activity = PlaceActivity(self.window.pane_ms)
        self._changelog, self._resolution, self._window_ms = changelog, resolution, window_ms
        self._keys_by_pane: dict[int, set[bytes]] = {}
        self._counted: defaultdict[tuple[str, int], Coverage] = defaultdict(Coverage)

    def fold(self, changes: Iterable[Change]) -> None:
        """Any order and any number of repeats give the same counts."""
        try:
            fresh = [contents for change in changes if (contents := self._apply(*change))]
        except (msgspec.DecodeError, cramjam.DecompressionError, ValueError) as error:
            raise GeochirpError(
                f"topic {self._changelog} holds a record that geochirp did not write; delete it, {_START_AFRESH}"
            ) from error
        if not fresh:
            return
        contents, window = Contents.concat(fresh), self.window
        window.add(contents.uses)
        if window.start_ms is not None and window.end_ms is not None and window.keep_from_ms is not None:
            self.activity.move_window(window.start_ms, window.end_ms, window.keep_from_ms)
        self.activity.add(contents.visits)

    def expired_keys(self) -> list[bytes]:
        """The records whose every post has left the window for good."""
        if self.window.keep_from_ms is None:
            return []
        first_kept = self.window.keep_from_ms // self.window.pane_ms
        return [key for pane, keys in self._keys_by_pane.items() if pane < first_kept for key in keys]

    def _apply(self, key: bytes, value: bytes | None) -> Contents | None:
        """The record's rows that have not been counted before."""
        self._forget(key)
        if value is None:
            return None
        span, segment = Span.from_key(key or b""), self._checked(value)
        entry = self.table[key] = Entry(segment.newest_ms // self.window.pane_ms, len(value))
        self.table_bytes += entry.size
        self._keys_by_pane.setdefault(entry.pane, set()).add(key)
        counted = self._counted[span.source, span.partition]
        if counted.covers(span.start, span.end):
            return None
        contents = segment.contents()
        if counted.overlaps(span.start, span.end):
            contents = contents.where(counted.lacks)
        counted.add(span.start, span.end)
        return contents

    def _forget(self, key: bytes) -> None:
        if entry := self.table.pop(key, None):
            self.table_bytes -= entry.size
            self._keys_by_pane[entry.pane].remove(key)
            if not self._keys_by_pane[entry.pane]:
                del self._keys_by_pane[entry.pane]

    def _checked(self, value: bytes) -> Segment:
        if (stored := format_of(value)) != FORMAT:
            raise GeochirpError(f"topic {self._changelog} is in format {stored}; upgrade geochirp, {_START_AFRESH}")
        segment = decode_segment(value)
        if segment.resolution != self._resolution:
            raise self._mismatch("--resolution", str(segment.resolution), str(self._resolution))
        if segment.window_ms != self._window_ms:
            raise self._mismatch("--window", _duration(segment.window_ms), _duration(self._window_ms))
        return segment

    def _mismatch(self, flag: str, stored: str, given: str) -> GeochirpError:
        return GeochirpError(
            f"the counts in topic {self._changelog} were made with {flag} {stored}, not {given}; "
            f"run with {flag} {stored}, {_START_AFRESH}"
        )


def _duration(milliseconds: int) -> str:
    units = {"h": 3_600_000, "m": 60_000, "s": 1000, "ms": 1}
    return next(f"{milliseconds // size}{unit}" for unit, size in units.items() if milliseconds % size == 0)
