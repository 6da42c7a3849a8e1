"""The options of every command that links posts."""

import click

from geochirp.cli.options import gathered, option
from stream.link.links import MAX_TOP, METHODS, LinkOptions

_OPTIONS = {
    "method": option("--method", type=click.Choice(METHODS), default="default", help="How posts are linked to places."),
    "top": option("--top", type=click.IntRange(0, MAX_TOP), default=3, help="Candidate places to list for each post."),
    "min_confidence": option(
        "--min-confidence",
        type=click.FloatRange(0, 1),
        help="Link only at this confidence or above.  [default: 0.5 with a place tag, else 0.3]",
    ),
    "explain": option("--explain", is_flag=True, help="Add what each kind of evidence contributed."),
}

linking_options = gathered("link_options", LinkOptions, _OPTIONS)
