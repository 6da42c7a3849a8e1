"""The options of every command that estimates hashtags."""

from collections.abc import Callable
from typing import Any

import click

from geochirp.cli.options import gathered, option
from stream.tags.settings import DISTANCES, MAX_COMMUNITIES, MAX_TOP, METHODS, RANKS, TagSettings

Command = Callable[..., Any]

_FLAGS: dict[str, dict[str, Any]] = {
    "method": {"type": click.Choice(METHODS), "default": "default", "help": "How tags are estimated."},
    "rank": {"type": click.Choice(RANKS), "default": "likely", "help": "Which tags are listed."},
    "top": {"type": click.IntRange(1, MAX_TOP), "default": 10, "help": "Tags to list for each cell."},
    "distance": {"type": click.Choice(DISTANCES), "default": "cosine", "help": "How cells are compared."},
    "geography": {"default": True, "help": "Favour communities that are compact."},
    "communities": {
        "type": click.IntRange(1, MAX_COMMUNITIES),
        "help": "How many communities to find.  [default: chosen on held-out time]",
    },
    "alpha": {"type": click.FloatRange(1), "help": "Distance factor a kilometre.  [default: scaled to the cells]"},
    "beta": {"type": click.FloatRange(0, 1), "default": 0.5, "help": "The community's weight in hybrid-fixed."},
    "radius_km": {"type": click.FloatRange(0), "help": "The reach of the radius method.  [default: six cells]"},
}


def tagging_options(command: Command, renamed: dict[str, str] | None = None, without: tuple[str, ...] = ()) -> Command:
    """Add the estimator's flags to a command, which receives them as `tag_settings`.

    `renamed` spells some settings' flags otherwise, where the command has other uses for their names.
    """
    names = {field: (renamed or {}).get(field, field) for field in _FLAGS if field not in without}

    def settings(**given: Any) -> TagSettings:
        return TagSettings(**{field: given[name] for field, name in names.items()})

    def flag(name: str) -> str:
        return "--geography/--no-geography" if name == "geography" else "--" + name.replace("_", "-")

    options = {name: option(flag(name), **_FLAGS[field]) for field, name in names.items()}
    return gathered("tag_settings", settings, options)(command)
