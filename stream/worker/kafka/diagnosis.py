"""Kafka's failures, each as one line that names the cause and the cure."""

import asyncio
import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from aiokafka import errors
from aiokafka.conn import create_conn
from aiokafka.protocol.metadata import MetadataRequest
from confluent_kafka import KafkaError, KafkaException

from stream.errors import GeochirpError
from stream.worker.kafka.connection import Connection

TIMEOUT_S = 15
_NO_ANSWER = (OSError, errors.KafkaError)
_SEE_ACLS = "`geochirp topics --acls` lists what a worker needs"


def check_connection(connection: Connection) -> None:
    """Returns once one broker has taken our login and one advertised address has too. Blocks."""
    asyncio.run(_check(connection))


def explain_failure(error: BaseException, connection: Connection | None = None) -> str:
    """One line for an error of either client library, or for any error that one of theirs caused."""
    broker = f"Kafka at {connection.brokers}" if connection else "Kafka"
    causes = list(_causes(error))
    for cause in reversed(causes):
        if line := _explain(cause, broker):
            return line
    detail = error.args[0].str() if isinstance(error, KafkaException) else f"{type(error).__name__}: {error}"
    return " ".join(detail.split())


@contextmanager
def explained(connection: Connection, doing: str) -> Iterator[None]:
    """Turns a confluent-kafka failure into a GeochirpError; `doing` reads as in "cannot write to topic x"."""
    try:
        yield
    except KafkaException as error:
        raise GeochirpError(f"cannot {doing}: {explain_failure(error, connection)}") from error


def missing_acl(operations: str, resource: str) -> str:
    return f"missing ACL: this login may not {operations} {resource}; {_SEE_ACLS}"


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__


def _explain(error: BaseException, broker: str) -> str | None:
    if isinstance(error, KafkaException):
        return _explain_code(error.args[0].code(), "", broker)
    if isinstance(error, errors.BrokerResponseError):
        return _explain_code(error.errno, str(error.args[0]) if error.args else "", broker)
    match error:
        case GeochirpError():
            return str(error)
        case ssl.SSLCertVerificationError():
            return (
                f"the certificate of {broker} is not trusted: {error.verify_message.rstrip('.')}; "
                "check --tls-ca and the host name"
            )
        case ssl.SSLError() if "ALERT" in str(error.reason) and "INTERNAL" not in error.reason:
            return f"{broker} refused the TLS client certificate ({error.reason}); check --tls-cert and --tls-key"
        case socket.gaierror():
            return f"cannot reach {broker}: the host name is unknown; check --broker"
        case errors.KafkaConnectionError() | errors.NodeNotReadyError() | errors.KafkaTimeoutError():
            return f"{broker} stopped answering"
    return None


def _explain_code(code: int, subject: str, broker: str) -> str | None:
    match code:
        case KafkaError.SASL_AUTHENTICATION_FAILED | KafkaError._AUTHENTICATION:
            return f"{broker} refused the login; check --sasl-username, the password and --sasl-mechanism"
        case KafkaError.UNSUPPORTED_SASL_MECHANISM:
            return f"{broker} refused the login: it does not offer that --sasl-mechanism"
        case KafkaError.ILLEGAL_SASL_STATE:
            return f"{broker} takes no SASL login on this port; drop the --sasl options or use its SASL port"
        case KafkaError.TOPIC_AUTHORIZATION_FAILED:
            return missing_acl("use", f"topic {subject}") if subject else "missing ACL: this login may not do that"
        case KafkaError.GROUP_AUTHORIZATION_FAILED:
            return missing_acl("Read", f"consumer group {subject}" if subject else "the consumer group")
        case KafkaError.CLUSTER_AUTHORIZATION_FAILED:
            return missing_acl("IdempotentWrite on", "the cluster")
        case KafkaError._TRANSPORT | KafkaError._ALL_BROKERS_DOWN | KafkaError._TIMED_OUT | KafkaError._MSG_TIMED_OUT:
            return f"{broker} stopped answering"
    return None


async def _check(connection: Connection) -> None:
    try:
        advertised = await _first_answer(connection)
    except _NO_ANSWER as error:
        raise GeochirpError(_explain_first_contact(error, connection)) from None
    if set(advertised.addresses) <= set(connection.addresses):
        return
    try:
        await _first_answer(advertised)
    except _NO_ANSWER as error:
        raise GeochirpError(
            f"Kafka at {connection.brokers} sends clients on to {advertised.brokers} (its advertised.listeners), "
            f"but {_explain_first_contact(error, advertised)}"
        ) from None


def _explain_first_contact(error: BaseException, connection: Connection) -> str:
    broker = f"Kafka at {connection.brokers}"
    if isinstance(error, TimeoutError):
        return f"cannot reach {broker}: no answer in {TIMEOUT_S} s; check --broker"
    hung_up = isinstance(error, errors.KafkaConnectionError | ConnectionResetError | ssl.SSLError)
    deepest = list(_causes(error))[-1]
    if isinstance(deepest, ssl.SSLError | socket.gaierror) and (line := _explain(deepest, broker)):
        return line
    if hung_up:  # a listener says nothing more to a client that speaks the wrong protocol
        return (
            f"{broker} hung up on our {connection.protocol} connection; that port expects other security settings "
            "(--tls, --tls-cert, --sasl-mechanism), or is not Kafka"
        )
    if isinstance(error, errors.IncompatibleBrokerVersion):
        return f"{broker} does not serve clients; it may be a controller's port"
    if isinstance(error, OSError):
        return f"cannot reach {broker}: nothing accepts connections there; check --broker and that Kafka is running"
    return explain_failure(error, connection)


async def _first_answer(connection: Connection) -> Connection:
    """The cluster under its advertised addresses, from whichever broker answers first."""
    attempts = [asyncio.create_task(_ask(connection, address)) for address in connection.addresses]
    failures = []
    for attempt in asyncio.as_completed(attempts):
        try:
            return await attempt
        except _NO_ANSWER as error:
            failures.append(error)
    # A broker that is up and refuses us says more than one that is down.
    raise min(failures, key=lambda error: isinstance(error, ConnectionRefusedError | TimeoutError))


async def _ask(connection: Connection, address: str) -> Connection:
    settings = connection.aiokafka_settings()
    del settings["bootstrap_servers"]
    host, port = address.rsplit(":", 1)
    async with asyncio.timeout(TIMEOUT_S):
        link = await create_conn(host.strip("[]"), int(port), client_id="geochirp", **settings)
        try:
            metadata = await link.send(MetadataRequest([]))
        finally:
            link.close()
    advertised = [f"[{host}]:{port}" if ":" in host else f"{host}:{port}" for _, host, port, *_ in metadata.brokers]
    return replace(connection, brokers=",".join(advertised) or address)
