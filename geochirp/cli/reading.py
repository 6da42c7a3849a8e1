"""Options and the closing summary of the commands that read files or write records."""

from collections.abc import Callable
from datetime import UTC, tzinfo
from pathlib import Path
from typing import Any

import click

from geochirp.cli.options import gathered, option
from stream.files.options import ReadOptions
from stream.tally import Tally

Command = Callable[..., Any]

INPUT_FILE = click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path)

posts_argument = click.argument("paths", metavar="FILE...", nargs=-1, required=True, type=INPUT_FILE)

_READING = {
    "since": option("--since", metavar="TIME", help="Use only posts from this time on, such as 2015-04-30T14:00Z."),
    "until": option("--until", metavar="TIME", help="Use only posts before this time."),
    "timezone": option(
        "--timezone", metavar="ZONE", default="UTC", help="Zone of times with no offset: America/New_York, +02:00."
    ),
    "date_order": option("--date-order", type=click.Choice(["dmy", "mdy"]), help="How to read a date like 04/05/2015."),
    "column": click.option(
        "--column",
        metavar="FIELD=NAME",
        multiple=True,
        help="The column that holds a field, as in text=Message or places.name=Title. An empty NAME ignores the field.",
    ),
    "encoding": option("--encoding", metavar="NAME", help="Of text files that are not UTF-8: cp1252, utf-16."),
}


def _read_options(
    since: str | None,
    until: str | None,
    timezone: str,
    date_order: str | None,
    column: tuple[str, ...],
    encoding: str | None,
) -> ReadOptions:
    zone = _timezone(timezone)
    since_ms, until_ms = _time_ms("--since", since, zone, date_order), _time_ms("--until", until, zone, date_order)
    if since_ms is not None and until_ms is not None and since_ms >= until_ms:
        raise click.BadParameter("it must be later than --since", param_hint="--until")
    return ReadOptions(since_ms, until_ms, zone, date_order, _columns(column), _encoding(encoding))


reading_options = gathered("read_options", _read_options, _READING)


def output_options(command: Command) -> Command:
    """Add `-o` and `--format`, passed as `output_path` and `output_format` for `open_writer`."""
    command = click.option(
        "--format",
        "output_format",
        type=click.Choice(["jsonl", "csv", "parquet", "geojson"]),
        help="By default the suffix of -o decides, else jsonl.",
    )(command)
    return click.option(
        "-o",
        "--output",
        "output_path",
        type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
        help="Write to this file, which is replaced only on success.",
    )(command)


def finish(tally: Tally, area: Any = None) -> None:
    """Print the summary, and fail if no post was usable. Call it before the writer closes, to keep an earlier `-o`."""
    click.echo(tally.summary(), err=True)
    tally.require_usable(area)


def _timezone(name: str) -> tzinfo:
    from datetime import datetime
    from zoneinfo import ZoneInfo

    try:
        if name[:1] in "+-":
            return datetime.strptime(name, "%z").tzinfo or UTC
        return UTC if name.upper() in ("UTC", "Z") else ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise click.BadParameter(
            f"{name!r} is not a zone such as Europe/Paris or +02:00", param_hint="--timezone"
        ) from None


def _time_ms(flag: str, text: str | None, zone: tzinfo, date_order: str | None) -> int | None:
    if not text:
        return None
    from stream.posts.times import TimeReader

    try:
        if len(text) == 4 and text.isdigit():
            text += "-01-01"  # a year, not an hour's worth of epoch seconds
        return TimeReader(zone, date_order).one(text)
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint=flag) from None


def _columns(pairs: tuple[str, ...]) -> dict[str, str]:
    if not pairs:
        return {}
    from stream.places.read import TIP_ALIASES
    from stream.places.rows import PLACE_ALIASES
    from stream.posts.flat import POST_ALIASES
    from stream.posts.labels import LABEL_ALIASES

    kinds = {"posts": POST_ALIASES, "places": PLACE_ALIASES, "tips": TIP_ALIASES, "labels": LABEL_ALIASES}
    known = {key for noun, fields in kinds.items() for name in fields for key in (name, f"{noun}.{name}")}
    columns = {}
    for pair in pairs:
        name, equals, column = pair.partition("=")
        if not equals or name not in known:
            usual = "id, user_id, created_at, lat, lon, text, source, poi_id, name, category"
            raise click.BadParameter(f"{pair!r} is not FIELD=NAME with a field such as {usual}", param_hint="--column")
        columns[name] = column
    return columns


def _encoding(name: str | None) -> str | None:
    try:
        "a".encode(name or "utf-8")
    except (LookupError, ValueError):
        raise click.BadParameter(f"{name!r} is not an encoding such as cp1252", param_hint="--encoding") from None
    return name
