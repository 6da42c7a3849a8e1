"""A sliding event-time window of hashtag uses, shared by the worker and the file commands."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from stream.arrays import starts_of
from stream.tags.timeline import HISTORY_PANES, PANES, Timeline
from stream.tags.uses import Uses

_FOLD_POSTS = 20_000  # small batches wait until they are worth a table of their own
_MAX_TABLES = 32  # in one pane
_BEFORE_ALL_MS = -(2**62)


@dataclass(frozen=True, slots=True)
class WindowCounts:
    """All that an estimate is made from. `uses` also holds the window before this one, in no particular order."""

    uses: pa.Table  # as `use_table` makes it
    resolution: int
    start_ms: int | None = None  # the bounds are None where there are no times
    end_ms: int | None = None
    run_ms: int | None = None


def use_table(uses: Uses) -> pa.Table:
    """A row for each use of a tag. `opens_post` marks one row of each post."""
    counts = uses.tag_counts[uses.tag_counts > 0]
    opens_post = np.zeros(uses.use_count, bool)
    opens_post[starts_of(counts)[:-1]] = True
    return pa.table(
        {
            "time_ms": np.repeat(uses.time_ms, uses.tag_counts),
            "cell": np.repeat(uses.cells, counts),
            "voice": np.repeat(uses.voices, counts),
            "tag": pa.array(uses.tags, pa.string()),
            "opens_post": opens_post,
        }
    )


def join_tables(tables: list[pa.Table]) -> pa.Table:
    return pa.concat_tables(tables) if tables else use_table(Uses.concat([]))


class TagWindow:
    """Panes of uses. Its state depends on the set of posts added, never on their order. Not thread-safe."""

    def __init__(self, window_ms: int, resolution: int) -> None:
        self.window_ms = window_ms
        self.resolution = resolution
        self.pane_ms = pane_length_ms(window_ms)
        self.revision = 0  # changes whenever `add` keeps something
        self._timeline = Timeline(self.pane_ms)
        self._panes: defaultdict[int, list[pa.Table]] = defaultdict(list)
        self._unfolded: list[Uses] = []
        self._unfolded_posts = 0

    def add(self, uses: Uses) -> None:
        """Count these posts. Adding a post twice counts it twice."""
        oldest_pane = self._timeline.oldest_pane
        if oldest_pane is not None:
            uses = uses.where(uses.time_ms >= oldest_pane * self.pane_ms)
        if not len(uses):
            return
        self.revision += 1
        self._timeline.add(uses.time_ms)
        self._unfolded.append(uses)
        self._unfolded_posts += len(uses)
        if self._unfolded_posts >= _FOLD_POSTS or self._timeline.oldest_pane != oldest_pane:
            self._fold()

    @property
    def watermark_ms(self) -> int | None:
        """The time of the newest post that is trusted."""
        return self._timeline.watermark_ms

    @property
    def end_ms(self) -> int | None:
        head = self._timeline.head
        return None if head is None else (head + 1) * self.pane_ms

    @property
    def start_ms(self) -> int | None:
        """Earlier posts are late. This can step back, so nothing may be discarded by it: see `keep_from_ms`."""
        return None if self.end_ms is None else self.end_ms - self.window_ms

    @property
    def keep_from_ms(self) -> int | None:
        """Earlier posts can never matter again. This never steps back."""
        if self._timeline.oldest_pane is None:
            return None if self.revision == 0 else _BEFORE_ALL_MS
        return self._timeline.oldest_pane * self.pane_ms

    @property
    def posts_ahead(self) -> int:
        """Posts held back as wild until the feed catches up with them, or more of their kind arrive."""
        return self._timeline.posts_ahead

    def snapshot(self) -> WindowCounts:
        """The window as it stands. Copies no pane, and later posts do not change it."""
        self._fold()
        head = self._timeline.head
        panes = [] if head is None else range(head - HISTORY_PANES + 1, head + 1)
        tables = [table for pane in panes for table in self._panes.get(pane, ())]
        return WindowCounts(join_tables(tables), self.resolution, self.start_ms, self.end_ms, self.watermark_ms)

    def _fold(self) -> None:
        """Move the waiting uses into their panes, and drop the panes that can no longer matter."""
        table = use_table(Uses.concat(self._unfolded))
        self._unfolded, self._unfolded_posts = [], 0
        panes = table["time_ms"].to_numpy() // self.pane_ms
        for pane in np.unique(panes).tolist():
            tables = self._panes[pane]
            tables.append(table.filter(panes == pane))
            if len(tables) > _MAX_TABLES:
                tables[:] = [join_tables(tables).combine_chunks()]
        if (oldest_pane := self._timeline.oldest_pane) is not None:
            for pane in [pane for pane in self._panes if pane < oldest_pane]:
                del self._panes[pane]


def pane_length_ms(window_ms: int) -> int:
    return -(-window_ms // PANES)
