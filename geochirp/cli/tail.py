"""`geochirp tail`."""

import sys
from contextlib import closing, suppress

import click

from geochirp.cli.connecting import connection_options
from geochirp.cli.options import option
from stream.worker.kafka.connection import Connection
from stream.worker.kafka.topics import Topics, check_topic_name


@click.command("tail")
@click.argument("topic", required=False)
@option("--annotated-topic", default=Topics.annotated, help="The TOPIC if none is given.")
@click.option("--from-start", "--from-beginning", is_flag=True, help="Begin with the oldest record, not the next.")
@click.option("--once", is_flag=True, help="Print what the topic holds now, and exit.")
@click.option("-n", "--limit", type=click.IntRange(min=1), help="Exit after so many records.")
@click.option("--envelope", is_flag=True, help="Wrap each value with its key, position, timestamp and headers.")
@connection_options
def command(
    topic: str | None,
    annotated_topic: str,
    from_start: bool,
    once: bool,
    limit: int | None,
    envelope: bool,
    connection: Connection,
) -> None:
    """Print a topic's records as they arrive, as JSON Lines.

    Dead letters, tombstones and values that are not JSON objects always come in an envelope.
    """
    from stream.worker.kafka.lines import json_line
    from stream.worker.kafka.tail import read_topic

    topic = topic or annotated_topic
    check_topic_name(topic)
    batches = read_topic(connection, topic, from_start=from_start or once, follow=not once)
    with suppress(KeyboardInterrupt), closing(batches):
        for batch in batches:
            sys.stdout.buffer.writelines(json_line(message, envelope) for message in batch[:limit])
            sys.stdout.buffer.flush()
            if limit and (limit := limit - len(batch)) <= 0:
                break
