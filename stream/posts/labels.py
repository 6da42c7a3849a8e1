"""Labels: which place, if any, each post is really about."""

import re
from pathlib import Path
from typing import Any, NamedTuple

from stream.errors import GeochirpError
from stream.files.chunks import read_tables
from stream.files.fields import Fields
from stream.files.options import ReadOptions
from stream.files.source import name_of
from stream.files.values import Fault, to_flag, to_id

LABEL_ALIASES = {
    "id": "idstr tweetid statusid postid id",
    "poi_ids": "poiids poiid placeids placeid venueid",
    "related": "related",
    "tagged": "tagged",
}


class Label(NamedTuple):
    poi_ids: frozenset[str]  # any one is right; none where no link is
    related: bool  # about a place, which the catalogue may lack
    tagged: bool | None = None  # the post is a check-in or tags the place


def read_labels(path: str | Path, options: ReadOptions | None = None) -> dict[str, Label]:
    """Labels by post id. A faulty row is an error, since leaving it out would change the scores."""
    options = options or ReadOptions()
    fields = Fields("labels", LABEL_ALIASES, [[("id",)], [("poi_ids",)]], options.columns)
    file = name_of(path)
    labels: dict[str, Label] = {}
    for table in read_tables(path, fields, options.encoding):
        if table.broken:
            raise GeochirpError(f"{file} row {table.broken[0].origin}: {table.broken[0].detail}")
        columns = fields.pick(table)
        for at, row in enumerate(table.rows):
            try:
                post_id, label = _label({name: cells[at] for name, cells in columns.items()})
            except Fault as fault:
                raise GeochirpError(f"{file} row {row}: {fault.detail}") from None
            if labels.setdefault(post_id, label) != label:
                raise GeochirpError(f"{file} row {row}: post {post_id!r} already has a different label")
    if not labels:
        raise GeochirpError(f"{file}: there are no labels")
    return labels


def _label(cells: dict[str, Any]) -> tuple[str, Label]:
    post_id = to_id(cells["id"])
    if post_id is None:
        raise Fault("bad_id", "the label has no post id")
    listed = cells["poi_ids"]
    if not isinstance(listed, list):
        listed = re.split(r"[\s;|]+|,\s", listed) if isinstance(listed, str) else [listed]
    poi_ids = frozenset(filter(None, map(to_id, listed)))
    return post_id, Label(poi_ids, bool(poi_ids or to_flag(cells.get("related"))), to_flag(cells.get("tagged")))
