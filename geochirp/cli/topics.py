"""`geochirp topics`."""

import click
import orjson

from geochirp.cli.connecting import connection_options, topic_options
from stream.worker.kafka.connection import Connection
from stream.worker.kafka.topics import REPLICATION, Topics


@click.command("topics")
@click.option("--create", is_flag=True, help="Create those that are missing. Without it, no broker is contacted.")
@click.option("--acls", is_flag=True, help="Print the ACLs that a worker's login needs instead.")
@connection_options
@topic_options
def command(create: bool, acls: bool, connection: Connection, topics: Topics) -> None:
    """Print or create the topics that a worker needs, with their settings."""
    partitions, replication = topics.partitions, topics.replication or REPLICATION
    if create:
        from stream.worker.kafka.admin import Cluster, create_topics

        partitions = create_topics(connection, topics)
        replication = Cluster(connection, topics.replication).replication()
        click.echo(f"Every topic is there, on Kafka at {connection.brokers}.", err=True)
    for record in topics.acls() if acls else [spec.record(replication) for spec in topics.specs(partitions)]:
        click.echo(orjson.dumps(record))
