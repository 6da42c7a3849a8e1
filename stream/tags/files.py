"""Estimates from a finite input: all of it as one window, its last window, or a series of windows."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from stream.arrays import Array
from stream.errors import GeochirpError
from stream.geo.area import Area
from stream.hashing import hash_strings
from stream.posts.batch import NO_TIME, PostBatch
from stream.tags.estimate import estimate
from stream.tags.records import Estimates
from stream.tags.settings import TagSettings
from stream.tags.timeline import Timeline
from stream.tags.uses import Uses, all_uses_of, uses_of, vaguer_than_a_cell
from stream.tags.window import TagWindow, WindowCounts, join_tables, pane_length_ms, use_table
from stream.tally import Tally

MAX_WINDOWS = 10_000  # in a series


def estimate_posts(
    batches: Iterable[PostBatch],
    resolution: int,
    settings: TagSettings,
    window_ms: int | None = None,
    every_ms: int | None = None,
    tally: Tally | None = None,
    area: Area | None = None,
) -> Iterator[Estimates]:
    """One `Estimates` for each window, in order of time. The order of the posts does not matter."""
    tally = tally or Tally()
    windows: Iterable[WindowCounts]
    if window_ms is None:
        if every_ms is not None:
            raise GeochirpError("--every needs --window")
        windows = [read_whole(batches, resolution, tally, area)]
    elif every_ms is None:
        windows = [_last_window(_timed_uses(batches, resolution, tally, area), resolution, window_ms, tally)]
    else:
        windows = _series(_timed_uses(batches, resolution, tally, area), resolution, window_ms, every_ms, tally)
    previous: dict[str, int] = {}
    for window in windows:
        estimates = estimate(window, settings, previous)
        previous = estimates.community_by_cell or previous
        yield estimates
    if not previous and tally.used > 0:
        tally.notes.append(f"no post{' in the window' if window_ms else ''} has a hashtag, so there are no estimates")


def read_whole(batches: Iterable[PostBatch], resolution: int, tally: Tally, area: Area | None = None) -> WindowCounts:
    """All the posts as one window. If none has a time, their ids stand in for it, as ids usually grow with time."""
    timed, untimed, bounds = [], [], []
    for batch in _in_area(batches, resolution, tally, area):
        uses, has_time = all_uses_of(batch, resolution), batch.time_ms != NO_TIME
        if has_time.any():
            timed.append(use_table(uses.where(has_time)))
            bounds += [int(batch.time_ms[has_time].min()), int(batch.time_ms[has_time].max())]
        if not has_time.all():
            untimed.append(use_table(replace(uses, time_ms=_id_order(batch.ids)).where(~has_time)))
    rest = join_tables(untimed)
    if not bounds:
        return WindowCounts(rest, resolution)
    start_ms, newest_ms = min(bounds), max(bounds)
    rest = rest.set_column(0, "time_ms", [np.full(len(rest), start_ms)])
    return WindowCounts(join_tables([*timed, rest]), resolution, start_ms, newest_ms // 1000 * 1000 + 1000, newest_ms)


def _id_order(ids: list[str]) -> Array:
    """Numeric ids as numbers. Any other gets its hash, and so a random but repeatable place."""
    order = (hash_strings(ids) >> np.uint64(1)).astype(np.int64)
    for row, post_id in enumerate(ids):
        if post_id.isdecimal() and len(post_id) <= 19:
            order[row] = min(int(post_id), 2**63 - 1)
    return order


def _in_area(batches: Iterable[PostBatch], resolution: int, tally: Tally, area: Area | None) -> Iterator[PostBatch]:
    for batch in batches:
        inside = batch if area is None else batch.where(area.contains(batch.lat, batch.lon))
        tally.filter("outside_area", len(batch) - len(inside))
        tally.filter("imprecise", int(vaguer_than_a_cell(inside, resolution).sum()))
        if len(inside):
            yield inside


def _timed_uses(batches: Iterable[PostBatch], resolution: int, tally: Tally, area: Area | None) -> Iterator[Uses]:
    kept = untimed = future = 0
    for batch in _in_area(batches, resolution, tally, area):
        uses = uses_of(batch, resolution)
        lacking = int((batch.time_ms == NO_TIME).sum())
        kept, untimed, future = kept + len(uses), untimed + lacking, future + len(batch) - len(uses) - lacking
        if len(uses):
            yield uses
    if not kept and (untimed or future):
        cause = "are dated in the future" if future else "have no time"
        raise GeochirpError(f"the posts {cause}, so --window cannot be used; without it they are all one window")
    for count, cause in ((untimed, "with no time"), (future, "dated in the future")):
        if count:
            tally.notes.append(f"in no window: {count:,} {cause}")


def _last_window(parts: Iterable[Uses], resolution: int, window_ms: int, tally: Tally) -> WindowCounts:
    window = TagWindow(window_ms, resolution)
    for uses in parts:
        window.add(uses)
    _note_wild(window.posts_ahead, tally)
    return window.snapshot()


def _series(
    parts: Iterable[Uses], resolution: int, window_ms: int, every_ms: int, tally: Tally
) -> Iterator[WindowCounts]:
    """The windows that end on a multiple of `every_ms` and hold a use, up to the one with the last trusted post."""
    timeline, tables = Timeline(pane_length_ms(window_ms)), []
    for uses in parts:
        timeline.add(uses.time_ms)
        tables.append(use_table(uses))
    _note_wild(timeline.posts_ahead, tally)
    if timeline.watermark_ms is None:
        return
    table = join_tables(tables).filter(pc.field("time_ms") <= timeline.watermark_ms).sort_by("time_ms")
    del tables
    times = table["time_ms"].to_numpy()
    for end_ms in _window_ends(times, timeline.watermark_ms, window_ms, every_ms):
        first, last = np.searchsorted(times, [end_ms - 2 * window_ms, end_ms]).tolist()
        yield WindowCounts(table.slice(first, last - first), resolution, end_ms - window_ms, end_ms, end_ms)


def _window_ends(times: Array, newest_ms: int, window_ms: int, every_ms: int) -> list[int]:
    ends: list[int] = []
    end_ms = int(times[0]) // every_ms * every_ms + every_ms if len(times) else newest_ms + every_ms + 1
    while end_ms <= newest_ms + every_ms and (row := np.searchsorted(times, end_ms - window_ms)) < len(times):
        if times[row] >= end_ms:
            end_ms = int(times[row]) // every_ms * every_ms + every_ms
            continue
        if len(ends) == MAX_WINDOWS:
            raise GeochirpError(
                f"--every would give over {MAX_WINDOWS:,} windows; lengthen it, or use --since or --until"
            )
        ends.append(end_ms)
        end_ms += every_ms
    return ends


def _note_wild(posts: int, tally: Tally) -> None:
    if posts:
        tally.notes.append(f"in no window: {posts:,} dated far ahead of all the others")
