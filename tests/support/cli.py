"""Run the real command, as a user would."""

import subprocess
import sys

import orjson

GEOCHIRP = [sys.executable, "-m", "geochirp"]


def run(*args, stdin=None, check=True, **settings):
    """The finished process, with its output as text."""
    result = subprocess.run(
        [*GEOCHIRP, *map(str, args)], input=stdin, capture_output=True, encoding="utf-8", **settings
    )
    assert not check or result.returncode == 0, result.stderr
    return result


def records(result):
    """The JSON Lines that a command printed."""
    return [orjson.loads(line) for line in result.stdout.split("\n") if line]
