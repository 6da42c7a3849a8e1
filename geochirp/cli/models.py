"""`geochirp models`."""

from pathlib import Path

import click

from geochirp.cli.options import model_option
from stream.errors import GeochirpError


@click.command("models")
@model_option
@click.option("--rollback", is_flag=True, help="Go back to the version published before the current one.")
@click.option("--use", "wanted", metavar="VERSION", help="Make this version current.")
def command(model_dir: Path, rollback: bool, wanted: str | None) -> None:
    """List a model's versions, or roll back.

    Prints one JSON line a version, oldest first. Running workers follow a change within seconds.
    """
    import orjson

    from stream.link import store

    if rollback and wanted:
        raise click.UsageError("give --rollback or --use, not both")
    manifests = store.list_versions(model_dir)
    if rollback:
        wanted = _before(store.current_version(model_dir), [manifest.version for manifest in manifests])
    if wanted:
        store.activate(model_dir, wanted)
        click.echo(f"Version {wanted} is now current.", err=True)
    current = store.current_version(model_dir)
    for manifest in manifests:
        summary = {
            "version": manifest.version,
            "current": manifest.version == current,
            "published_at": manifest.published_at,
            "details": manifest.details,
        }
        click.echo(orjson.dumps(summary, option=orjson.OPT_UTC_Z | orjson.OPT_OMIT_MICROSECONDS))


def _before(current: str, versions: list[str]) -> str:
    """A current version too damaged to be listed rolls back to the newest one that is."""
    earlier = versions[: versions.index(current)] if current in versions else versions
    if not earlier:
        raise GeochirpError(f"there is no version before {current} to roll back to")
    return earlier[-1]
