"""One Apache Kafka broker with a listener for each security mode, a private CA, and ACLs enforced."""

import os
import uuid
from dataclasses import replace

import trustme
from confluent_kafka.admin import (
    AclBinding,
    AclBindingFilter,
    ScramCredentialInfo,
    ScramMechanism,
    UserScramCredentialUpsertion,
)
from cryptography.hazmat.primitives import serialization

from stream.worker.kafka.connection import Connection
from tests.support.kafka import ApacheKafka, free_port

USER = "worker"
PASSWORD = "correct-horse, battery=staple"
KEY_PASSWORD = "open-sesame-7"
_LISTENERS = {"TLS": "SSL", "MUTUAL": "SSL", "SASL": "SASL_SSL", "CLEAR": "SASL_PLAINTEXT", "ASTRAY": "PLAINTEXT"}
_LOGIN = "org.apache.kafka.common.security"


class SecuredKafka(ApacheKafka):
    """Anonymous clients may do anything. USER, by password or certificate, may do only what `allow` grants."""

    def __init__(self, directory):
        super().__init__(directory, listeners=_LISTENERS)
        self.directory.mkdir(parents=True, exist_ok=True)
        authority = trustme.CA()
        self.ca_file = self.write("ca.pem", authority.cert_pem.bytes())
        server = authority.issue_cert("127.0.0.1")
        self.cert_file, self.key_file = self.issue_client(authority, "client")
        self.astray = f"127.0.0.1:{free_port()}"  # what ASTRAY advertises; nothing listens there
        advertised = {name: self.listener(name) for name in ("PLAINTEXT", *_LISTENERS)} | {"ASTRAY": self.astray}
        self.settings |= {
            "advertised.listeners": ",".join(f"{name}://{address}" for name, address in advertised.items()),
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS",
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": self.write("server.pem", _pkcs8(server) + server.cert_chain_pems[0].bytes()),
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self.ca_file,
            "ssl.principal.mapping.rules": "RULE:^.*CN=([^,]*).*$/$1/",
            "listener.name.mutual.ssl.client.auth": "required",
            "listener.name.sasl.sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
            "listener.name.clear.sasl.enabled.mechanisms": "SCRAM-SHA-512",
            "listener.name.sasl.plain.sasl.jaas.config": (
                f'{_LOGIN}.plain.PlainLoginModule required user_{USER}="{PASSWORD}";'
            ),
        }
        for mechanism in ("sasl.scram-sha-256", "sasl.scram-sha-512", "clear.scram-sha-512"):
            self.settings[f"listener.name.{mechanism}.sasl.jaas.config"] = f"{_LOGIN}.scram.ScramLoginModule required;"

    def __enter__(self):
        super().__enter__()
        admin = self.admin()
        for mechanism in (ScramMechanism.SCRAM_SHA_256, ScramMechanism.SCRAM_SHA_512):
            login = UserScramCredentialUpsertion(USER, ScramCredentialInfo(mechanism, 4096), PASSWORD.encode())
            admin.alter_user_scram_credentials([login])[USER].result()
        self.allow([])  # the broker sees this after the logins
        return self

    def write(self, name, content):
        (self.directory / name).write_bytes(content)
        return self.directory / name

    def issue_client(self, authority, name):
        issued = authority.issue_cert("client.test", common_name=USER)
        key = _pkcs8(issued, serialization.BestAvailableEncryption(KEY_PASSWORD.encode()))
        return self.write(f"{name}.pem", issued.cert_chain_pems[0].bytes()), self.write(f"{name}.key", key)

    def secured(self, mode):
        """The right way to connect in each mode."""
        tls = Connection(self.listener("TLS"), ca_file=self.ca_file)
        login = replace(tls, brokers=self.listener("SASL"), sasl_mechanism="PLAIN", username=USER, password=PASSWORD)
        identity = {"cert_file": self.cert_file, "key_file": self.key_file, "key_password": KEY_PASSWORD}
        return {
            "tls": tls,
            "client-certificate": replace(tls, brokers=self.listener("MUTUAL"), **identity),
            "plain": login,
            "scram-256": replace(login, sasl_mechanism="SCRAM-SHA-256"),
            "scram-512": replace(login, sasl_mechanism="SCRAM-SHA-512"),
            "scram-unencrypted": replace(
                login, brokers=self.listener("CLEAR"), ca_file=None, sasl_mechanism="SCRAM-SHA-512"
            ),
        }[mode]

    def allow(self, acls):
        """Grants USER what `geochirp topics --acls` prints, and returns once the broker enforces it."""
        marker = {"resource": "group", "name": uuid.uuid4().hex, "operations": ["Read"]}
        bindings = [
            AclBinding(acl["resource"], acl["name"], "literal", f"User:{USER}", "*", operation, "allow")
            for acl in [*acls, marker]
            for operation in acl["operations"]
        ]
        admin = self.admin()
        for granted in admin.create_acls(bindings).values():
            granted.result()
        while not admin.describe_acls(
            AclBindingFilter("group", marker["name"], "any", None, None, "any", "any")
        ).result():
            pass


def environment(connection):
    """The variables that give any command this connection."""
    variables = {
        "BROKER": connection.brokers,
        "TLS": connection.tls,
        "TLS_CA": connection.ca_file,
        "TLS_CERT": connection.cert_file,
        "TLS_KEY": connection.key_file,
        "TLS_KEY_PASSWORD": connection.key_password,
        "SASL_MECHANISM": connection.sasl_mechanism,
        "SASL_USERNAME": connection.username,
        "SASL_PASSWORD": connection.password,
    }
    return os.environ | {f"GEOCHIRP_{name}": str(value) for name, value in variables.items() if value}


def _pkcs8(issued, encryption=None):
    """The only form of PEM key that Kafka reads."""
    key = serialization.load_pem_private_key(issued.private_key_pem.bytes(), None)
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, encryption or serialization.NoEncryption()
    )
