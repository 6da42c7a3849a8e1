"""The Python API. Posts come as dicts, a pandas DataFrame or an Arrow table, and results go back in the same form."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import UTC, timedelta, tzinfo
from itertools import count, islice
from pathlib import Path
from typing import Any

import orjson

from geochirp.annotating import annotate_chunks, schema_for
from geochirp.output import Schema
from stream.errors import GeochirpError
from stream.files.options import ReadOptions
from stream.geo.area import Area
from stream.link import model as link_model
from stream.link.annotator import Annotator
from stream.link.links import LinkOptions
from stream.memory import collector_paused
from stream.posts.decode import Decoded, decode_objects, decode_table
from stream.posts.read import Sieve
from stream.tags.settings import TagSettings
from stream.tally import Tally

_ROWS_A_CHUNK = 8192
_SOURCE = "the posts"


class Model:
    """A trained model, from `load_model`. Safe to share between threads."""

    def __init__(self, model: link_model.Model) -> None:
        self._model = model

    @property
    def version(self) -> str:
        return self._model.version

    def __repr__(self) -> str:
        return f"<geochirp.Model {self.version}, {len(self._model.catalogue):,} places>"

    def annotate(
        self,
        posts: Any,
        *,
        method: str = "default",
        top: int = 3,
        min_confidence: float | None = None,
        explain: bool = False,
        area: str | Path | None = None,
        resolution: int = 8,
        keep_filtered: bool = True,
        columns: Mapping[str, str] | None = None,
        timezone: tzinfo = UTC,
    ) -> Any:
        """Link each post to the place that it is about, or to none.

        There is a result for each post, in order, and a DataFrame keeps its index. A post that could not be used
        has `filtered` set to the reason, unless `keep_filtered` is false, which leaves it out.
        """
        options = LinkOptions(method, top, min_confidence, explain)
        annotator = Annotator(self._model, options, _area(area), _checked(resolution))
        chunks = ((None, decoded) for decoded in _decode(posts, ReadOptions(timezone=timezone, columns=columns or {})))
        lines = [line for chunk in annotate_chunks(annotator, chunks, keep_filtered) for line in chunk.lines]
        results = _in_form_of(posts, lines, schema_for(explain, keep_filtered))
        if _is_frame(posts) and len(results) == len(posts):
            results.index = posts.index
        return results


def load_model(directory: str | Path, version: str | None = None) -> Model:
    """The current version in a directory made by `geochirp train`, or the one named."""
    return Model(link_model.load_model(Path(directory), version))


def estimate_tags(
    posts: Any,
    *,
    resolution: int = 8,
    window: timedelta | None = None,
    every: timedelta | None = None,
    area: str | Path | None = None,
    columns: Mapping[str, str] | None = None,
    timezone: tzinfo = UTC,
    **settings: Any,
) -> Any:
    """Each cell's hashtags, as `geochirp tags` gives them. `settings` are that command's: `method`, `rank`, `top`…

    Raises if a post is faulty or none is usable.
    """
    from geochirp.tag_output import cell_schema
    from stream.tags.files import estimate_posts

    tag_settings, tally, ground = TagSettings(**settings), Tally(), _area(area)
    options = ReadOptions(timezone=timezone, columns=columns or {})
    sieve = Sieve(options, tally)
    batches = (sieve.sift(_SOURCE, _sound(decoded)).posts for decoded in _decode(posts, options))
    series = estimate_posts(batches, _checked(resolution), tag_settings, _ms(window), _ms(every), tally, ground)
    lines = [orjson.dumps(record) for estimates in series for record in estimates.records()]
    if tally.read:
        tally.require_usable(ground)
    return _in_form_of(posts, lines, cell_schema(tag_settings.rank))


def _decode(posts: Any, options: ReadOptions) -> Iterator[Decoded]:
    """A chunk at a time, with origins that count from the first post."""
    if isinstance(posts, str | bytes | Path | Mapping):
        raise TypeError(f"posts must be a list of dicts, a DataFrame or an Arrow table, not a {type(posts).__name__}")
    if _is_frame(posts):
        posts = _arrow_of_frame(posts)
    if _is_arrow(posts):
        parts = (decode_table(posts.slice(at, _ROWS_A_CHUNK), options) for at in range(0, len(posts), _ROWS_A_CHUNK))
    else:
        parts = (decode_objects(chunk, options) for chunk in _chunks(posts))
    for first, part in zip(count(0, _ROWS_A_CHUNK), parts):
        dropped = [row._replace(origin=row.origin + first) for row in part.dropped]
        yield Decoded(replace(part.posts, origins=part.posts.origins + first), dropped)


def _chunks(posts: Iterable[Any]) -> Iterator[list[Any]]:
    remaining = iter(posts)
    while chunk := list(islice(remaining, _ROWS_A_CHUNK)):
        yield chunk


def _arrow_of_frame(frame: Any) -> Any:
    import pyarrow as pa

    def column(series: Any) -> Any:
        try:
            return pa.array(series, from_pandas=True)
        except (pa.ArrowException, OverflowError):  # mixed types, or shapes: read as a file's text would be
            return pa.array(series.map(str, na_action="ignore"), pa.string(), from_pandas=True)

    return pa.Table.from_arrays([column(series) for _, series in frame.items()], names=list(map(str, frame.columns)))


def _in_form_of(posts: Any, lines: list[bytes], schema: Schema) -> Any:
    if _is_arrow(posts):
        from geochirp.output.tables import to_arrow

        parts = [to_arrow(chunk, schema) for chunk in _chunks(lines)] or [to_arrow([], schema)]
        return sys.modules["pyarrow"].concat_tables(parts)
    with collector_paused():
        records = list(map(orjson.loads, lines))
        return sys.modules["pandas"].DataFrame(records, columns=list(schema)) if _is_frame(posts) else records


def _is_frame(posts: Any) -> bool:
    return "pandas" in sys.modules and isinstance(posts, sys.modules["pandas"].DataFrame)


def _is_arrow(posts: Any) -> bool:
    arrow = sys.modules.get("pyarrow")
    return arrow is not None and isinstance(posts, arrow.Table | arrow.RecordBatch)


def _sound(decoded: Decoded) -> Decoded:
    for row, _, detail in decoded.rejected:
        raise GeochirpError(f"post {row}: {detail}")
    return decoded


def _area(path: str | Path | None) -> Area | None:
    return None if path is None else Area.from_geojson(Path(path))


def _checked(resolution: int) -> int:
    if not 0 <= resolution <= 15:
        raise GeochirpError(f"resolution must be from 0 to 15, not {resolution}")
    return resolution


def _ms(length: timedelta | None) -> int | None:
    if length is not None and length < timedelta(milliseconds=1):
        raise GeochirpError(f"a length of time must be positive, not {length}")
    return None if length is None else length // timedelta(milliseconds=1)
