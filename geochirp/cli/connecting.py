"""Options that say where Kafka is, how to log in, and what the topics are called."""

from pathlib import Path
from typing import Any

import click

from geochirp.cli.options import gathered, option, read_secret
from stream.worker.kafka.connection import Connection
from stream.worker.kafka.topics import Topics

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_MECHANISMS = click.Choice(["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"], case_sensitive=False)

_BROKER = {
    "brokers": option("--broker", "brokers", default=Connection.brokers, help="host:port, or several with commas."),
}
_SECURITY = {
    "tls": option("--tls", is_flag=True, help="Encrypt, trusting the system's CAs. Any --tls-* file implies it."),
    "ca_file": option("--tls-ca", "ca_file", type=_FILE, help="Trust this CA (PEM) instead."),
    "cert_file": option("--tls-cert", "cert_file", type=_FILE, help="A client certificate (PEM)."),
    "key_file": option("--tls-key", "key_file", type=_FILE, help="Its key (PEM), if in a file of its own."),
    "key_password": option(
        "--tls-key-password-file", "key_password", type=_FILE, help="Or set GEOCHIRP_TLS_KEY_PASSWORD."
    ),
    "sasl_mechanism": option("--sasl-mechanism", type=_MECHANISMS, help="Log in with SASL."),
    "username": option("--sasl-username", "username", help="The SASL user."),
    "password": option("--sasl-password-file", "password", type=_FILE, help="Or set GEOCHIRP_SASL_PASSWORD."),
}
_NEW_INPUT = {
    "input": option("--input-topic", "input", default=Topics.input, help="Where posts arrive."),
    "partitions": option(
        "--partitions",
        type=click.IntRange(1, 10_000),
        default=Topics.partitions,
        help="For the input topic, if it has to be created.",
    ),
    "replication": option(
        "--replication", type=click.IntRange(1, 32), help="For new topics. [default: 3, or every broker if fewer]"
    ),
}
_OUTPUTS = {
    "app_id": option("--app-id", default=Topics.app_id, help="The consumer group, and the prefix of internal topics."),
    "annotated": option("--annotated-topic", "annotated", default=Topics.annotated, help="For annotated posts."),
    "dead": option("--dead-topic", "dead", default=Topics.dead, help="For records that cannot be decoded."),
    "estimates": option("--estimates-topic", "estimates", default=Topics.estimates, help="For each cell's hashtags."),
    "communities": option("--communities-topic", "communities", default=Topics.communities, help="For communities."),
}


def _connection(password: Path | None, key_password: Path | None, **settings: Any) -> Connection:
    return Connection(
        password=read_secret(password, "GEOCHIRP_SASL_PASSWORD"),
        key_password=read_secret(key_password, "GEOCHIRP_TLS_KEY_PASSWORD"),
        **settings,
    )


connection_options = gathered("connection", _connection, _BROKER | _SECURITY)
security_options = gathered("connection", _connection, _SECURITY)
topic_options = gathered("topics", Topics, _NEW_INPUT | _OUTPUTS)
input_topic_options = gathered("topics", Topics, _NEW_INPUT)
