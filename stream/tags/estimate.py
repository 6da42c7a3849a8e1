"""One run of the periodic job: from a window's uses to communities, estimates and rankings."""

from collections.abc import Mapping

import numpy as np

from stream.arrays import Array
from stream.geo.cells import cell_name
from stream.posts.flat import iso_times
from stream.tags.communities import mean_points
from stream.tags.counts import Counts, UseLog
from stream.tags.grid import centres_of
from stream.tags.methods import fit_estimator
from stream.tags.numbering import stable_ids
from stream.tags.rankings import distinctive_in_groups, distinctive_tags, rising_tags
from stream.tags.records import Estimates, Ranking, Totals
from stream.tags.settings import RANKS, TagSettings
from stream.tags.sparse import values_at
from stream.tags.window import WindowCounts


def estimate(counts: WindowCounts, settings: TagSettings, previous: Mapping[str, int] | None = None) -> Estimates:
    """Estimates that depend only on the set of uses and the settings. `previous` decides only the communities' ids."""
    run, window = "all", None
    if counts.run_ms is not None:
        run, start, end = map(str, iso_times(np.array([counts.run_ms, counts.start_ms, counts.end_ms])))
        window = {"start": start, "end": end}
    log, before = UseLog.of(counts)
    if not len(log.tags):
        return _nothing(settings, run, window)

    now = log.count(log.all_rows)
    rows = np.flatnonzero(now.cell_posts + np.diff(log.grid.borders.indptr))
    rising = rising_tags(*_present_and_past(log, before, now, counts), log.grid, rows, settings.top)
    del before
    numbers, rankings = _cluster_and_rank(log, now, rows, rising, settings)
    cells = log.grid.cells[rows]
    names = [cell_name(cell) for cell in cells.tolist()]
    ids = stable_ids(numbers[rows], now.cell_uses[rows], names, previous or {})
    communities, community_tags = _communities(log, numbers, rows, ids, settings.top)

    # Only the names that some record shows are kept, so the result stays small.
    lists = [*rankings.values(), community_tags]
    shown = np.unique(np.concatenate([ranking.tags[ranking.tags >= 0] for ranking in lists]))
    for ranking in lists:
        ranking.tags[:] = np.where(ranking.tags < 0, -1, np.searchsorted(shown, ranking.tags))
    lat, lon = centres_of(cells).round(6)
    tag_names = log.tag_names.take(shown).to_pylist()
    return Estimates(
        ids[numbers[rows]], lat, lon, now.cell_posts[rows], now.cell_users[rows], now.cell_uses[rows],
        settings, run, window, cells, names, tag_names, rankings, communities, community_tags,
    )  # fmt: skip


def _cluster_and_rank(
    log: UseLog, now: Counts, rows: Array, risers: tuple[Array, Array], settings: TagSettings
) -> tuple[Array, dict[str, Ranking]]:
    """Every cell's community number, and the three rankings of `rows`."""
    estimator, top = fit_estimator(log, log.all_rows, now, settings), settings.top
    (rising, rising_scores), (distinctive, distinctive_scores) = risers, distinctive_tags(now, log.grid, rows, top)
    likely, likely_p, other_p = estimator.top(rows, top, np.hstack([distinctive, rising]))
    return estimator.community, {
        "likely": Ranking(likely, {"p": _rounded(likely_p), **_seen(now, rows, likely)}),
        "distinctive": Ranking(
            distinctive,
            {"p": _rounded(other_p[:, :top]), **_seen(now, rows, distinctive), "score": _rounded(distinctive_scores)},
        ),
        "rising": Ranking(
            rising, {"p": _rounded(other_p[:, top:]), **_seen(now, rows, rising), "score": _rounded(rising_scores)}
        ),
    }


def _present_and_past(log: UseLog, before: UseLog, now: Counts, window: WindowCounts) -> tuple[Counts, Counts, float]:
    """The window and the one before it or, with none before, its two halves; and what to multiply the past by."""
    if window.start_ms is None or window.end_ms is None or not len(before.tags):
        early, late = log.split(log.all_rows, 0.5)
        return log.count(late) if late.any() else now, log.count(early), 1.0
    # A feed that began during the window before has a short past, against which everything would be rising.
    past = before.count(before.all_rows)
    shorter = (window.end_ms - window.start_ms) / (window.start_ms - before.time_ms.min())
    return now, past, max(1.0, min(shorter, now.voices.sum() / past.voices.sum()))


def _communities(log: UseLog, communities: Array, rows: Array, ids: Array, top: int) -> tuple[Totals, Ranking]:
    counts = log.count_groups(log.all_rows, communities)
    x, y, z = mean_points(log.grid.points[rows], communities[rows], len(ids)).T
    lat, lon = np.degrees([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)]).round(6)
    tags, scores = distinctive_in_groups(counts.matrix(counts.voices), counts.cell_voices, top)
    fields = {"score": _rounded(scores), **_seen(counts, np.arange(len(ids)), tags)}
    return Totals(ids, lat, lon, counts.cell_posts, counts.cell_users, counts.cell_uses), Ranking(tags, fields)


def _seen(counts: Counts, rows: Array, tags: Array) -> dict[str, Array]:
    """What each row itself saw of the tags that are listed for it."""
    columns = {"count": counts.uses, "users": counts.users}
    return {
        key: values_at(counts.matrix(column), rows[:, None], tags).astype(np.int32) for key, column in columns.items()
    }


def _rounded(values: Array) -> Array:
    """Cut, not rounded, to four significant digits, so that probabilities never sum to more than 1."""
    scale = 10.0 ** (3 - np.floor(np.log10(np.maximum(values, 1e-18))))
    return np.floor(values * scale + 1e-9) / scale


def _nothing(settings: TagSettings, run: str, window: dict[str, str] | None) -> Estimates:
    none, no_tags = np.zeros(0, np.int64), Ranking(np.zeros((0, settings.top), np.int32), {})
    return Estimates(
        none, none, none, none, none, none, settings, run, window, none.astype(np.uint64), [], [],
        dict.fromkeys(RANKS, no_tags), Totals(none, none, none, none, none, none), no_tags,
    )  # fmt: skip
