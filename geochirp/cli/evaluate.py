"""`geochirp evaluate`."""

import click

from geochirp.cli import evaluate_links, evaluate_tags

command = click.Group(
    "evaluate",
    {"links": evaluate_links.command, "tags": evaluate_tags.command},
    help="Compare methods on your own data, by the papers' measures.",
)
