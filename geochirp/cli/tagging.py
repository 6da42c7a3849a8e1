"""The options of every command that estimates hashtags."""

from collections.abc import Callable
from dataclasses import fields
from functools import reduce, wraps
from typing import Any

import click

from geochirp.cli.options import option
from stream.tags.settings import DISTANCES, MAX_COMMUNITIES, MAX_TOP, METHODS, RANKS, TagSettings

_OPTIONS = (
    option("--method", type=click.Choice(METHODS), default="default", help="How tags are estimated."),
    option("--rank", type=click.Choice(RANKS), default="likely", help="Which tags are listed."),
    option("--top", type=click.IntRange(1, MAX_TOP), default=10, help="Tags to list for each cell."),
    option("--distance", type=click.Choice(DISTANCES), default="cosine", help="How cells are compared."),
    option("--geography/--no-geography", default=True, help="Favour communities that are compact."),
    option(
        "--communities", type=click.IntRange(1, MAX_COMMUNITIES), help="How many.  [default: chosen on held-out time]"
    ),
    option(
        "--alpha", type=click.FloatRange(1), help="Distance factor for each kilometre.  [default: scaled to the cells]"
    ),
    option("--beta", type=click.FloatRange(0, 1), default=0.5, help="The community's weight in hybrid-fixed."),
    option("--radius-km", type=click.FloatRange(0), help="For the radius method.  [default: six cells]"),
)


def tagging_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the estimator's flags to a command, which receives them as `tag_settings`."""

    @wraps(command)
    def with_options(**given: Any) -> Any:
        settings = TagSettings(**{field.name: given.pop(field.name) for field in fields(TagSettings)})
        return command(tag_settings=settings, **given)

    return reduce(lambda wrapped, add_option: add_option(wrapped), reversed(_OPTIONS), with_options)
