"""`geochirp produce`."""

from pathlib import Path

import click

from geochirp.cli.connecting import connection_options, input_topic_options
from geochirp.cli.options import option
from geochirp.cli.reading import finish, posts_argument, reading_options
from stream.files.options import ReadOptions
from stream.tally import Tally
from stream.worker.kafka.connection import Connection
from stream.worker.kafka.topics import Topics


@click.command("produce")
@posts_argument
@click.option("--rate", type=click.FloatRange(min=0, min_open=True), help="Posts a second. [default: no limit]")
@click.option("--sort/--no-sort", default=True, help="Read everything first, and send it in time order.")
@connection_options
@input_topic_options
@option("--create-topics/--no-create-topics", default=True, help="Create the input topic if it is missing.")
@reading_options
def command(
    paths: tuple[Path, ...],
    rate: float | None,
    sort: bool,
    connection: Connection,
    topics: Topics,
    create_topics: bool,
    read_options: ReadOptions,
) -> None:
    """Send posts from files to the input topic, in time order and keyed by id."""
    from stream.posts.read import read_posts
    from stream.worker.kafka.admin import Cluster
    from stream.worker.kafka.diagnosis import check_connection
    from stream.worker.kafka.produce import produce

    check_connection(connection)
    Cluster(connection, topics.replication).ensure(topics.input_spec, create_topics)
    tally = Tally()
    sent = produce(connection, topics.input, read_posts(paths, read_options, tally), rate=rate, sort=sort)
    finish(tally)
    click.echo(f"Sent {sent:,} posts to {topics.input}.", err=True)
