"""The `geochirp` command."""

from importlib import import_module
from typing import Any

import click

from stream.errors import GeochirpError

COMMANDS = (
    "demo", "train", "models", "annotate", "tags", "read", "evaluate", "simulate",
    "worker", "produce", "tail", "topics",
)  # fmt: skip


class Commands(click.Group):
    """Each command is the `command` of its own module, which imports the heavy libraries only when it runs."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"geochirp.cli.{cmd_name}").command if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly, as `| head` expects
        except (GeochirpError, OSError) as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="geochirp")
def main() -> None:
    """Link geo-tagged posts to places and map their hashtags, from Kafka or from files."""
