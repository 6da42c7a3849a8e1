"""How to reach a Kafka cluster and log in, in the form that each client library wants."""

import logging
import re
import ssl
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from stream.errors import GeochirpError

DEFAULT_PORT = 9092
SCHEME = "kafka://"
_ADDRESS = re.compile(rf"(?:{SCHEME})?(\[[0-9a-fA-F:]+\]|[\w.-]+)(?::(\d{{1,5}}))?/?")


@dataclass(frozen=True)
class Connection:
    """Any TLS file turns TLS on. Secrets stay out of the repr."""

    brokers: str = f"localhost:{DEFAULT_PORT}"  # comma-separated
    tls: bool = False
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None  # None if `cert_file` holds the key too
    key_password: str | None = field(default=None, repr=False)
    sasl_mechanism: str | None = None
    username: str | None = None
    password: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "brokers", ",".join(map(_host_and_port, self.brokers.split(","))))
        if self.key_file and not self.cert_file:
            raise GeochirpError("--tls-key needs the certificate that goes with it: add --tls-cert")
        login = {
            "--sasl-mechanism": self.sasl_mechanism,
            "--sasl-username": self.username,
            "a password (GEOCHIRP_SASL_PASSWORD or --sasl-password-file)": self.password,
        }
        missing = [name for name, value in login.items() if not value]
        if 0 < len(missing) < len(login):
            raise GeochirpError(f"a SASL login also needs {' and '.join(missing)}")

    @property
    def addresses(self) -> list[str]:
        return self.brokers.split(",")

    @property
    def encrypted(self) -> bool:
        return bool(self.tls or self.ca_file or self.cert_file)

    @property
    def protocol(self) -> str:
        return ("SASL_" if self.sasl_mechanism else "") + ("SSL" if self.encrypted else "PLAINTEXT")

    def aiokafka_settings(self) -> dict[str, Any]:
        """Keyword arguments for any aiokafka client."""
        settings: dict[str, Any] = {"bootstrap_servers": self.addresses, "security_protocol": self.protocol}
        if self.encrypted:
            settings["ssl_context"] = self._ssl_context()
        if self.sasl_mechanism:
            _keep_logins_out_of_logs()
            settings |= {
                "sasl_mechanism": self.sasl_mechanism,
                "sasl_plain_username": self.username,
                "sasl_plain_password": self.password,
            }
        return settings

    def librdkafka_settings(self) -> dict[str, Any]:
        """The configuration of any confluent-kafka client. Its log is off: failures are raised and explained."""
        settings: dict[str, Any] = {
            "bootstrap.servers": self.brokers,
            "client.id": "geochirp",
            "security.protocol": self.protocol,
            "allow.auto.create.topics": False,
            "enable.metrics.push": False,
            "log_level": 0,
        }
        optional = {
            # The wheel brings its own OpenSSL, which must trust what Python's does.
            "ssl.ca.location": self.encrypted and (self.ca_file or ssl.get_default_verify_paths().cafile),
            "ssl.certificate.location": self.cert_file,
            "ssl.key.location": self.key_file or self.cert_file,
            "ssl.key.password": self.key_password,
            "sasl.mechanism": self.sasl_mechanism,
            "sasl.username": self.username,
            "sasl.password": self.password,
        }
        return settings | {name: str(value) for name, value in optional.items() if value}

    def _ssl_context(self) -> ssl.SSLContext:
        try:
            context = ssl.create_default_context(cafile=self.ca_file)
        except OSError as error:
            raise GeochirpError(f"{self.ca_file}: not a readable CA certificate in PEM form") from error
        if self.cert_file:
            try:
                # With no password OpenSSL would ask the terminal for one.
                context.load_cert_chain(self.cert_file, self.key_file, self.key_password or "")
            except OSError as error:
                raise GeochirpError(
                    f"{self.cert_file}: cannot load this client certificate with its key; both must be PEM and "
                    "belong together, and an encrypted key needs GEOCHIRP_TLS_KEY_PASSWORD"
                ) from error
        return context


def _host_and_port(address: str) -> str:
    if "@" in address:  # not echoed: it may hold a password
        raise GeochirpError("a broker address takes no login: use --sasl-username and GEOCHIRP_SASL_PASSWORD")
    match = _ADDRESS.fullmatch(address.strip())
    if not match or not 0 < int(match[2] or DEFAULT_PORT) < 65536:
        raise GeochirpError("brokers must be given as host:port, with commas between them")
    return f"{match[1]}:{match[2] or DEFAULT_PORT}"


def _keep_logins_out_of_logs() -> None:
    """At DEBUG, aiokafka logs every request whole, the SASL one included."""
    logging.getLogger("aiokafka.conn").addFilter(_above_debug)


def _above_debug(record: logging.LogRecord) -> bool:
    return record.levelno > logging.DEBUG
