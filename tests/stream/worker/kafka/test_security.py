"""Every command against a broker that demands TLS, logins and ACLs."""

from dataclasses import replace

import pytest
import trustme

from stream.errors import GeochirpError
from stream.worker.kafka.admin import ensure_topics
from stream.worker.kafka.connection import Connection
from stream.worker.kafka.diagnosis import check_connection
from tests.support.brokers import unique_topics
from tests.support.cli import records, run
from tests.support.records import read_all, send, topic_args
from tests.support.secured import KEY_PASSWORD, PASSWORD, environment
from tests.support.workers import WorkerProcess, wait_drained, wait_until

pytestmark = pytest.mark.services


@pytest.fixture(scope="module")
def posts_file(city_dir, tmp_path_factory):
    path = tmp_path_factory.mktemp("posts") / "posts.jsonl"
    path.write_bytes(b"".join((city_dir / "posts.jsonl").read_bytes().splitlines(keepends=True)[:200]))
    return path


@pytest.mark.parametrize("mode", ["tls", "client-certificate", "plain", "scram-512"])
def test_a_worker_runs_on_the_printed_acls_alone_and_shows_no_secret(
    mode, secured_kafka, topics, model_dir, posts_file, tmp_path
):
    secured_kafka.create_topics(topics)
    secured_kafka.allow(records(run("topics", "--acls", *topic_args(topics))))
    secured_kafka.allow([{"resource": "topic", "name": topics.input, "operations": ["Write"]}])  # for `produce`
    connection = secured_kafka.secured(mode)
    login = environment(connection)
    options = ["--broker", connection.brokers, "--no-create-topics", "--log-level=debug", "--recluster-every=1s"]
    with WorkerProcess(secured_kafka, topics, model_dir, tmp_path, *options, env=login) as worker:
        run("produce", posts_file, "--input-topic", topics.input, env=login)
        worker.wait_ready()
        wait_drained(secured_kafka.connection, topics, workers=[worker])
        wait_until(lambda: read_all(connection, topics.estimates), 120)
        wait_until(lambda: '"cell"' in worker.get("/v1/estimates")[1], 30)
        statuses, shown = zip(*map(worker.get, ("/", "/v1/status", "/metrics", "/healthz", "/readyz")), strict=True)
        assert set(statuses) == {200}
        assert worker.stop() == 0
    assert len(read_all(secured_kafka.connection, topics.annotated)) == 200
    for text in (*shown, worker.log()):
        assert PASSWORD not in text
        assert KEY_PASSWORD not in text


@pytest.mark.parametrize("mode", ["scram-256", "scram-unencrypted"])
def test_tail_needs_only_to_read_and_a_password_file_may_end_with_a_line_break(mode, secured_kafka, topics, tmp_path):
    secured_kafka.create_topic(topics.annotated, 1)
    send(secured_kafka.connection, topics.annotated, [b"{}"])
    secured_kafka.allow([{"resource": "topic", "name": topics.annotated, "operations": ["Read"]}])
    (tmp_path / "password").write_bytes(PASSWORD.encode() + b"\r\n")
    login = environment(replace(secured_kafka.secured(mode), password="overridden by the file"))
    result = run("tail", topics.annotated, "--once", "--sasl-password-file", tmp_path / "password", env=login)
    assert (result.stdout, result.stderr) == ("{}\n", "")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        *(("worker", cause) for cause in ("cannot reach", "refused the login", "not trusted")),
        *((command, "missing ACL") for command in ("worker", "produce", "tail", "topics", "train")),
        *((command, "refused the login") for command in ("produce", "tail", "topics", "train")),
    ],
)
def test_each_command_names_the_cause_in_one_line(
    command, cause, secured_kafka, topics, model_dir, city_dir, posts_file, tmp_path
):
    good = secured_kafka.secured("scram-256")
    connection = {
        "cannot reach": replace(good, brokers=secured_kafka.astray),
        "refused the login": replace(good, password="a-wrong-password"),
        "not trusted": replace(good, ca_file=None, tls=True),
        "missing ACL": good,
    }[cause]
    history = f"kafka://{connection.brokers}/{topics.input}"
    arguments = {
        "worker": ["--model", model_dir, "--port=0", "--data-dir", tmp_path, *topic_args(topics)],
        "produce": [posts_file],
        "tail": [],
        "topics": ["--create"],
        "train": ["--pois", city_dir / "pois.csv", "--posts", history, "--out", tmp_path],
    }[command]
    result = run(command, *arguments, check=False, env=environment(connection))
    *before, line = result.stderr.splitlines()
    assert result.returncode == 1
    assert line.startswith("Error: ")
    assert cause in line
    assert len(before) <= 1, result.stderr
    assert connection.password not in result.stderr


def test_each_wrong_setting_has_its_own_diagnosis(secured_kafka):
    tls, mutual, plain = map(secured_kafka.secured, ("tls", "client-certificate", "plain"))
    stranger_cert, stranger_key = secured_kafka.issue_client(trustme.CA(), "stranger")
    cases = [
        (Connection(secured_kafka.listener("ASTRAY")), r"advertised\.listeners"),
        (Connection(secured_kafka.listener("CONTROLLER")), "a controller's port"),
        (Connection(tls.brokers), "expects other security settings"),
        (replace(tls, brokers=secured_kafka.address), "expects other security settings"),
        (replace(tls, brokers=plain.brokers), "expects other security settings"),
        (replace(tls, brokers=tls.brokers.replace("127.0.0.1", "localhost")), "Hostname mismatch"),
        (replace(tls, brokers=mutual.brokers), "--tls-cert"),
        (replace(mutual, cert_file=stranger_cert, key_file=stranger_key), "--tls-cert"),
        (replace(mutual, key_password=None), "GEOCHIRP_TLS_KEY_PASSWORD"),
        (replace(plain, password="wrong"), "refused the login"),
        (replace(plain, brokers=tls.brokers), "takes no SASL login"),
        (replace(secured_kafka.secured("scram-unencrypted"), sasl_mechanism="PLAIN"), "does not offer"),
    ]
    for connection, diagnosis in cases:
        with pytest.raises(GeochirpError, match=diagnosis):
            check_connection(connection)


def test_each_missing_topic_acl_is_named_before_any_record_is_read(secured_kafka, topics):
    secured_kafka.create_topics(topics)
    for acl in topics.acls()[:-1]:
        for operation in acl["operations"]:
            secured_kafka.allow([acl | {"operations": ["Describe"]}])
            with pytest.raises(GeochirpError, match=f"missing ACL: .* {operation}.* topic {acl['name']};"):
                ensure_topics(secured_kafka.secured("plain"), topics)
            secured_kafka.allow([acl | {"operations": [operation]}])
    assert ensure_topics(secured_kafka.secured("plain"), topics).partitions == topics.partitions

    absent = unique_topics()
    secured_kafka.allow(absent.acls())
    with pytest.raises(GeochirpError, match=f"may not Create topic {absent.input}"):
        ensure_topics(secured_kafka.secured("plain"), absent)
    secured_kafka.allow([acl | {"operations": ["Create"]} for acl in absent.acls()[:-1]])
    assert ensure_topics(secured_kafka.secured("plain"), absent).partitions == absent.partitions


def test_a_missing_group_acl_stops_the_worker_with_one_line(secured_kafka, topics, model_dir, tmp_path):
    secured_kafka.create_topics(topics)
    secured_kafka.allow(topics.acls()[:-1])
    options = ["--model", model_dir, "--port=0", "--data-dir", tmp_path, *topic_args(topics)]
    result = run("worker", *options, check=False, env=environment(secured_kafka.secured("plain")), timeout=120)
    assert result.returncode == 1
    assert f"missing ACL: this login may not Read consumer group {topics.app_id}" in result.stderr.splitlines()[-1]
    assert "Traceback" not in result.stderr
