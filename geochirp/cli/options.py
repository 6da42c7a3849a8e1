"""Options that several commands share. Each is also a `GEOCHIRP_*` variable."""

import os
import re
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

_UNIT_MS = {"ms": 1, "s": 1000, "m": 60_000, "h": 3_600_000, "d": 86_400_000, "w": 604_800_000}


class Duration(click.ParamType):
    """A length of time such as `90s` or `24h`, given to the command in milliseconds."""

    name = "duration"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        match = re.fullmatch(r"(\d+(?:\.\d+)?) ?(ms|s|m|h|d|w)", str(value).strip().lower())
        milliseconds = round(float(match[1]) * _UNIT_MS[match[2]]) if match else 0
        if milliseconds < 1:
            self.fail(f"{value!r} is not a length of time such as 30s, 15m, 24h or 7d", param, ctx)
        return milliseconds


def option(flag: str, *names: str, **settings: Any) -> Decorator:
    """A click option that `GEOCHIRP_<FLAG>` can also set."""
    variable = "GEOCHIRP_" + flag.split("/")[0].removeprefix("--").replace("-", "_").upper()
    return click.option(flag, *names, envvar=variable, **settings)


def gathered(name: str, build: Callable[..., Any], options: dict[str, Decorator]) -> Decorator:
    """Adds the options, and hands the command one argument built from their values."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(command)
        def run(*arguments: Any, **values: Any) -> Any:
            built = build(**{key: values.pop(key) for key in options})
            return command(*arguments, **values, **{name: built})

        decorated: Callable[..., Any] = run
        for add_option in reversed(options.values()):
            decorated = add_option(decorated)
        return decorated

    return decorate


def read_secret(file: Path | None, variable: str) -> str | None:
    """Never an argument, which `ps` would show."""
    return file.read_text("utf-8-sig", "replace").rstrip("\r\n") if file else os.environ.get(variable)


model_option = option(
    "--model", "model_dir", type=click.Path(path_type=Path), required=True, help="A directory made by `geochirp train`."
)
area_option = option(
    "--area",
    "area_path",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="GeoJSON polygons; posts outside them are filtered out.",
)
resolution_option = option("--resolution", type=click.IntRange(0, 15), default=8, help="H3 resolution of the cells.")
