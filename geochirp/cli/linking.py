"""The options of every command that links posts."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from geochirp.cli.options import option
from stream.link.links import MAX_TOP, METHODS, LinkOptions


def linking_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the linker's flags to a command, which receives them as `link_options`."""

    @option("--method", type=click.Choice(METHODS), default="default", help="How posts are linked to places.")
    @option("--top", type=click.IntRange(0, MAX_TOP), default=3, help="Candidate places to list for each post.")
    @option(
        "--min-confidence",
        type=click.FloatRange(0, 1),
        help="Link only at this confidence or above.  [default: 0.5 with a place tag, else 0.3]",
    )
    @option("--explain", is_flag=True, help="Add what each kind of evidence contributed.")
    @wraps(command)
    def with_options(method: str, top: int, min_confidence: float | None, explain: bool, **others: Any) -> Any:
        return command(link_options=LinkOptions(method, top, min_confidence, explain), **others)

    return with_options
