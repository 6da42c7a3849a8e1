"""The compose file's own commands, run as processes on Apache Kafka and watched by a real Prometheus.

Only addresses, topic names and the city's size differ from `docker compose up`.
"""

import json
import os
import re
import shutil
import subprocess
import sysconfig
import urllib.parse
import urllib.request
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from playwright.sync_api import expect

from geochirp.cli.worker import command as worker_command
from tests.support.brokers import unique_topics
from tests.support.browser import chromium, wait_for_cells
from tests.support.kafka import free_port
from tests.support.records import send
from tests.support.workers import wait_until

pytestmark = pytest.mark.services

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
ANNOTATED = 'sum(geochirp_records_total{outcome="annotated"})'
SMALL_CITY = {"CITY_PLACES": "800", "CITY_POSTS": "15000", "FEED_RATE": "100"}


@pytest.fixture(scope="module")
def services():
    compose = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    resolved = subprocess.check_output([*compose, "config", "--format=json"], cwd=ROOT, env=os.environ | SMALL_CITY)
    return json.loads(resolved.replace(b"$$", b"$"))["services"]


@contextmanager
def running(command, **settings):
    with subprocess.Popen(command, **settings) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture(scope="module")
def stack(services, apache_kafka, tmp_path_factory):
    data, topics = tmp_path_factory.mktemp("data"), unique_topics(6)
    environment = os.environ | {
        "PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]]),
        "GEOCHIRP_BROKER": apache_kafka.address,
        "GEOCHIRP_APP_ID": topics.app_id,
    }
    for topic in ("input", "annotated", "dead", "estimates", "communities"):
        environment[f"GEOCHIRP_{topic.upper()}_TOPIC"] = getattr(topics, topic)
    inside = {"cwd": data, "env": environment}
    ports = {"worker-1": free_port(), "worker-2": free_port()}

    def command_of(name):
        return (services[name].get("entrypoint") or ["geochirp"]) + services[name]["command"]

    def healthy(name, process):
        assert process.poll() is None
        check = [part.replace("6066", str(ports[name])) for part in services[name]["healthcheck"]["test"][1:]]
        return subprocess.run(check, capture_output=True, **inside).returncode == 0

    printed = [
        subprocess.check_output(command_of(name), text=True, **inside) for name in ("simulate", "train", "token")
    ]
    link = re.search(r"http\S+", printed[-1])[0].replace(":6066", f":{ports['worker-1']}")
    with ExitStack() as started:
        workers = {
            name: started.enter_context(
                running(command_of(name), cwd=data, env=environment | {"GEOCHIRP_PORT": str(port)})
            )
            for name, port in ports.items()
        }
        prometheus = started.enter_context(scraping(ports, data))
        wait_until(lambda: all(healthy(*worker) for worker in workers.items()), every=1)
        feeder = started.enter_context(running(command_of("feeder"), **inside))
        wait_until(lambda: feeder.poll() is not None or prometheus(f"{ANNOTATED} > 0"))
        assert feeder.poll() is None
        yield SimpleNamespace(inside=inside, link=link, query=prometheus, url=f"http://127.0.0.1:{ports['worker-2']}")


@contextmanager
def scraping(ports, folder):
    """Prometheus with the shipped configuration; gives a function that asks it a query."""
    text = (DEPLOY / "prometheus/prometheus.yml").read_text().replace("scrape_interval: 5s", "scrape_interval: 1s")
    for name, port in ports.items():
        text = text.replace(f"{name}:6066", f"127.0.0.1:{port}")
    (folder / "prometheus.yml").write_text(text)
    shutil.copy(DEPLOY / "prometheus/alerts.yml", folder)
    address = f"127.0.0.1:{free_port()}"

    def query(expression):
        with urllib.request.urlopen(f"http://{address}/api/v1/query?query={urllib.parse.quote(expression)}") as answer:
            return [each for each in json.load(answer)["data"]["result"] if each["value"][1] != "NaN"]

    flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=tsdb", f"--web.listen-address={address}"]
    with running(["prometheus", *flags, "--log.level=warn"], cwd=folder):
        yield query


def test_images_are_pinned_ports_are_on_loopback_and_mounts_exist(services):
    for service in services.values():
        assert "build" in service or re.search(r":v?\d+\.\d+\.\d+$", service["image"])
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", []))
        assert all(Path(each["source"]).exists() for each in service.get("volumes", []) if each["type"] == "bind")


def test_every_dashboard_query_returns_data(stack, apache_kafka):
    dashboards = [json.loads(path.read_text()) for path in (DEPLOY / "grafana/dashboards").glob("*.json")]
    queries = [target["expr"] for board in dashboards for panel in board["panels"] for target in panel["targets"]]
    waiting = {each.replace("$job", "geochirp").replace("$__rate_interval", "1m") for each in queries}
    assert len(waiting) > 30
    wait_until(lambda: len(stack.query("up == 1")) == 2)
    send(apache_kafka.connection, stack.inside["env"]["GEOCHIRP_INPUT_TOPIC"], [b"not a post"])

    def all_answered():
        waiting.difference_update([each for each in waiting if stack.query(each)])
        return not waiting

    try:
        wait_until(all_answered, timeout=120, every=1)
    finally:
        print("no data for:", *waiting, sep="\n")


def test_the_alerts_watch_metrics_that_exist(stack):
    names = set(re.findall(r"(?<!:)\bgeochirp_\w+", (DEPLOY / "prometheus/alerts.yml").read_text()))
    assert names
    wait_until(lambda: all(map(stack.query, names)), timeout=30)


def test_promtool_passes_a_workers_metrics(stack):
    with urllib.request.urlopen(f"{stack.url}/metrics") as answer:
        subprocess.run(["promtool", "check", "metrics"], input=answer.read(), check=True)


def test_the_printed_link_opens_the_map_and_the_other_worker_asks_for_the_token(stack):
    with chromium() as browser:
        page = browser.new_page()
        page.goto(stack.link)
        wait_for_cells(page)
        assert "token" not in page.url

        page.goto(stack.url)
        page.get_by_label("Token").fill(stack.link.split("#token=")[1])
        page.keyboard.press("Enter")
        expect(page.locator("#feed .post").first).to_be_visible(timeout=60_000)


def pod_of(file):
    manifest = next(yaml.safe_load_all((DEPLOY / "kubernetes" / file).read_text()))
    return manifest["spec"].get("jobTemplate", manifest)["spec"]["template"]["spec"]


def test_the_kubernetes_workers_arguments_and_probes_are_real(stack):
    (container,) = pod_of("worker.yaml")["containers"]
    assert container["args"][0] == "worker"
    assert (
        worker_command.make_context("worker", container["args"][1:]).params["port"]
        == container["ports"][0]["containerPort"]
    )
    for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
        with urllib.request.urlopen(stack.url + container[probe]["httpGet"]["path"]) as answer:
            assert answer.read() == b"ok\n"


def test_the_retraining_job_publishes_a_model_that_the_workers_take_up(stack):
    (container,) = pod_of("retrain.yaml")["containers"]
    script = container["args"][0].replace("/store/pois.csv", "city/pois.csv").replace("/store/", "")
    before = {each["metric"]["version"] for each in wait_until(lambda: stack.query("geochirp_model_info"))}
    wait_until(lambda: stack.query(f"{ANNOTATED} > 500"))
    subprocess.run([*container["command"], script.replace("30 days", "30 years")], check=True, **stack.inside)
    wait_until(lambda: before.isdisjoint(each["metric"]["version"] for each in stack.query("geochirp_model_info")))
