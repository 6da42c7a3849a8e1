"""Connection settings and the failures that need no secured broker."""

import socket

import pytest

from stream.errors import GeochirpError
from stream.worker.kafka import diagnosis
from stream.worker.kafka.connection import Connection
from tests.support.kafka import free_port


def test_addresses_are_normalised():
    assert Connection("kafka://a:1, b,[::1]:3").addresses == ["a:1", "b:9092", "[::1]:3"]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"brokers": "a:port"}, "host:port"),
        ({"brokers": "a:70000"}, "host:port"),
        ({"brokers": ""}, "host:port"),
        ({"brokers": "me:hunter2@a:1"}, "takes no login"),
        ({"username": "me", "password": "hunter2"}, "--sasl-mechanism"),
        ({"sasl_mechanism": "PLAIN", "username": "me"}, "GEOCHIRP_SASL_PASSWORD"),
        ({"key_file": "client.key"}, "--tls-cert"),
    ],
)
def test_incomplete_settings_are_refused_without_echoing_a_secret(settings, cause):
    with pytest.raises(GeochirpError, match=cause) as refusal:
        Connection(**settings)
    assert "hunter2" not in str(refusal.value)


def test_the_repr_holds_no_secret():
    shown = repr(Connection(sasl_mechanism="PLAIN", username="me", password="hunter2", key_password="hunter3"))
    assert "hunter" not in shown


def test_a_ca_file_that_is_no_certificate_is_named(tmp_path):
    (tmp_path / "ca.pem").write_text("hello")
    with pytest.raises(GeochirpError, match=r"ca\.pem: not a readable CA"):
        diagnosis.check_connection(Connection(f"127.0.0.1:{free_port()}", ca_file=tmp_path / "ca.pem"))


def test_one_live_broker_in_the_list_is_enough(embedded_broker):
    down = f"127.0.0.1:{free_port()}"
    with pytest.raises(GeochirpError, match=f"cannot reach Kafka at {down}"):
        diagnosis.check_connection(Connection(down))
    diagnosis.check_connection(Connection(f"{down},{embedded_broker.address}"))


def test_a_silent_port_is_given_up_on(monkeypatch):
    monkeypatch.setattr(diagnosis, "TIMEOUT_S", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(GeochirpError, match="no answer"):
        diagnosis.check_connection(Connection(f"127.0.0.1:{silent.getsockname()[1]}"))
