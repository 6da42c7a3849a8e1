"""Tables of tweets that spell nested fields with dots or as JSON in a cell, as twarc-csv and pandas write them."""

import ast
import warnings
from collections.abc import Iterator
from typing import Any

import msgspec

from stream.files.fields import Fields, Table
from stream.files.json_files import parse
from stream.files.options import MAX_TEXT_CHARACTERS
from stream.files.values import Fault, is_blank, plain
from stream.posts.twitter_schema import Tweet

_ROOTS = {field.encode_name for field in msgspec.structs.fields(Tweet)}
_NESTED = {"coordinates", "bbox", "geo", "place", "user", "referenced_tweets", "retweeted_status", "extended_tweet"}
_BY_ALIAS = ("id", "user_id", "created_at", "text", "source")


def nested_rows(table: Table, fields: Fields) -> Iterator[dict[str, Any]]:
    """Each row as the tweet that the API gave."""
    found = fields.find(table.names)
    names = {at: name for at, name in enumerate(table.names) if name.partition(".")[0] in _ROOTS - set(_BY_ALIAS)}
    names = {found[name]: name for name in _BY_ALIAS if name in found} | names
    wanted = [(name.split("."), table.columns[at]) for at, name in names.items()]
    from_twarc = "geo.geo.bbox" in table.names or "conversation_id" in table.names
    for row in range(len(table.rows)):
        tweet: dict[str, Any] = {"text": ""}
        for path, cells in wanted:
            cell, is_text = cells[row], path[-1].endswith("text")
            if cell is None or (not is_text and is_blank(cell)):
                continue
            if isinstance(cell, str) and path[-1] in _NESTED and cell[0] in "[{":
                cell = _parse_cell(cell)
            elif isinstance(cell, str) and is_text and from_twarc:
                cell = cell.replace("\\n", "\n")
            _put(tweet, path, cell)
        yield tweet


def _put(tweet: dict[str, Any], path: list[str], cell: Any) -> None:
    if path[0] == "referenced_tweets" and len(path) > 1:  # twarc-csv: referenced_tweets.retweeted.id
        if path[1] == "retweeted":
            tweet["referenced_tweets"] = [{"type": "retweeted"}]
        return
    for key in path[:-1]:
        if not isinstance(tweet.get(key), dict):
            tweet[key] = {}
        tweet = tweet[key]
    tweet[path[-1]] = cell


def _parse_cell(cell: str) -> Any:
    """A cell that is neither JSON nor as pandas prints a dict stays text, and its tweet is rejected."""
    try:
        return parse(cell.encode())
    except Fault:
        pass
    try:
        with warnings.catch_warnings(action="ignore"):
            return plain(ast.literal_eval(cell[:MAX_TEXT_CHARACTERS]))
    except (ValueError, TypeError, SyntaxError, OverflowError, RecursionError, MemoryError):
        return cell
