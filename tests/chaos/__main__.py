"""`python -m tests.chaos`: see docs/faults.md."""

import shutil
import signal
import sys
import tempfile
from pathlib import Path

import click

from tests.chaos.run import Plan, run
from tests.support.cli import run as geochirp


@click.command(context_settings={"show_default": True})
@click.option("--seed", default=Plan.seed)
@click.option("--posts", default=Plan.posts, help="Faults strike until both this and --faults are reached.")
@click.option("--rate", default=Plan.rate, help="Records a second.")
@click.option("--faults", default=Plan.faults)
@click.option("--workers", type=click.IntRange(1, 5), default=Plan.workers)
@click.option("--outage", "outage_s", default=Plan.outage_s, help="Seconds for which all brokers are away.")
def main(**settings):
    """Run simulated posts through faults on three Apache Kafka brokers, and check every output."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    directory = Path(tempfile.mkdtemp(prefix="geochirp-chaos-"))
    click.echo(f"Logs are in {directory}, and stay there if the run fails.")
    city, model = directory / "city", directory / "model"
    geochirp("simulate", "--out", city, "--places", 1200, "--users", 300, "--posts", 8000)
    geochirp("train", "--pois", city / "pois.csv", "--posts", city / "posts.jsonl", "--out", model)
    verdict = run(Plan(**settings), model, city / "pois.csv", directory, click.echo)

    click.echo(f"\n{'fault':24}{'recovery s':>12}{'repeats':>10}{'repeated s':>12}")
    for strike in verdict.strikes:
        click.echo(f"{strike.fault:24}{strike.recovery_s:12.1f}{strike.repeated:10,}{strike.repeated_s:12.1f}")
    for line in verdict.own_exits:
        click.echo(f"A worker ended by itself and was restarted: {line}")
    if verdict.problems:
        raise click.ClickException("\n".join(verdict.problems))
    click.echo(
        f"{verdict.posts:,} posts through {len(verdict.strikes)} faults: none lost, every repeat byte-identical, "
        f"all {verdict.cells:,} cells exact."
    )
    shutil.rmtree(directory)


main()
