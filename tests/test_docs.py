"""The manual's examples run, and its commands and links exist."""

import gzip
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import click
import orjson
import pytest

import geochirp
from geochirp.cli.main import main
from tests.support.kafka import free_port
from tests.support.records import topic_args
from tests.support.workers import wait_until

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("deploy/*.md")]
ENVIRONMENT = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def blocks(page, language, after=""):
    text = (ROOT / page).read_text()
    return re.findall(rf"^```{language}\n(.*?)^```", text[text.index(after) :], re.DOTALL | re.MULTILINE)


def shell(script, folder, **variables):
    command = ["bash", "-euo", "pipefail", "-c", script]
    result = subprocess.run(command, cwd=folder, env=ENVIRONMENT | variables, capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stderr
    return result.stdout


def variables_for(topics, **flags):
    flags |= dict(flag.removeprefix("--").split("=") for flag in topic_args(topics))
    return {"GEOCHIRP_" + flag.upper().replace("-", "_"): value for flag, value in flags.items()}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Where a new user has followed the quick start."""
    folder = tmp_path_factory.mktemp("quick-start")
    shell(blocks("README.md", "sh", "## Your own data")[0], folder)
    return folder


def test_the_quick_start_gives_links_and_cells(folder):
    assert "poi_name" in (folder / "annotated.csv").read_text()[:500]
    assert len(orjson.loads((folder / "cells.geojson").read_bytes())["features"]) > 20


def test_the_python_examples_run(folder):
    (folder / "example.py").write_text("\n".join(blocks("docs/records.md", "python")))
    assert "'tag'" in shell("python example.py", folder)


def test_the_tag_examples_run(folder):
    assert '"tags"' in shell(blocks("docs/tags.md", "sh")[0], folder / "city")


def test_the_reading_examples_run(folder, tmp_path):
    (tmp_path / "tweets.jsonl.gz").write_bytes(gzip.compress((folder / "city/posts.jsonl").read_bytes()))
    (tmp_path / "export.csv").write_text("Nachricht;lat;lon;time\nGrüße;52,5;13,4;30.04.2015 14:03\n", "cp1252")
    script = blocks("docs/inputs.md", "console")[0].replace("$ ", "")
    *first, last = map(orjson.loads, shell(f"set +o pipefail\n{script}", tmp_path).splitlines())
    assert (len(first), last["text"], last["created_at"]) == (3, "Grüße", "2015-04-30T12:03:00Z")


def test_the_training_and_version_examples_run(folder, tmp_path):
    for name in ("pois.csv", "tips.csv"):
        shutil.copy(folder / "city" / name, tmp_path)
    shutil.copy(folder / "city/labels.csv", tmp_path / "may-labels.csv")
    posts = (folder / "city/posts.jsonl").read_bytes().splitlines(keepends=True)
    for number, month in enumerate(("march", "april", "may")):
        (tmp_path / f"{month}.jsonl").write_bytes(b"".join(posts[1000 * number : 1000 * (number + 1)]))
    training, versions = blocks("docs/linking.md", "sh")[:2]
    shell(training, tmp_path)
    newest = geochirp.load_model(tmp_path / "model").version
    assert newest in shell(re.sub(r"--use \w+", f"--use {newest}", versions), tmp_path)
    assert geochirp.load_model(tmp_path / "model").version == newest


def test_the_explanation_is_the_one_shown(tmp_path):
    printed = orjson.loads(shell(blocks("docs/linking.md", "sh", "### Explanations")[0], tmp_path))
    assert printed["explanation"] == orjson.loads(blocks("docs/linking.md", "json")[0])
    assert f"confidence of {printed['poi']['confidence']}," in (ROOT / "docs/linking.md").read_text()


def test_the_comparison_example_runs(tmp_path):
    script = blocks("docs/link-results.md", "sh", "## Compare them")[0]
    assert "default" in shell(script.replace("--out city", "--out city --posts 3000 --places 600"), tmp_path)
    assert (tmp_path / "links-report.html").exists()


@pytest.mark.services
def test_the_topic_examples_run(apache_kafka, topics, tmp_path):
    script = blocks("docs/kafka.md", "sh")[1].replace("…", apache_kafka.address)
    shell(script, tmp_path, **variables_for(topics))
    assert topics.annotated in apache_kafka.admin().list_topics(timeout=30).topics


@pytest.mark.services
def test_the_kafka_and_http_examples_run(folder, apache_kafka, topics):
    """Variables point the commands, as they are written, at the test's broker and topics."""
    port = str(free_port())
    variables = variables_for(topics, broker=apache_kafka.address, port=port)
    worker, produce, tail = blocks("README.md", "sh", "## Your own Kafka")[0].splitlines()
    command = ["bash", "-c", f"{worker}\nwait"]
    with subprocess.Popen(command, cwd=folder, env=ENVIRONMENT | variables, start_new_session=True) as running:
        try:
            shell(produce, folder, **variables)
            wait_until(lambda: subprocess.run(["curl", "-sf", f"127.0.0.1:{port}/readyz"]).returncode == 0)
            printed = shell(tail.replace("tail", "tail -n 100", 1), folder, **variables)
            assert all("poi" in orjson.loads(line) for line in printed.splitlines())
            assert len(printed.splitlines()) == 100
            requests = blocks("docs/http.md", "console")[0].replace("$ ", "").replace("6066", port)
            assert '"candidates"' in shell(
                f'curl() {{ command curl --max-time 3 "$@" || [ $? = 28 ]; }}\n{requests}', folder
            )
        finally:
            os.killpg(running.pid, signal.SIGTERM)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_and_option_in_an_example_exists(page):
    scripts = "\n".join(blocks(page, "sh")).replace("\\\n", " ")
    for line in re.findall(r"^geochirp ([^|>\n]*)", scripts, re.MULTILINE):
        command, words = main, shlex.split(line, comments=True)
        while isinstance(command, click.Group):
            command = command.get_command(click.Context(command), words.pop(0))
        known = {name for parameter in command.params for name in (*parameter.opts, *parameter.secondary_opts)}
        assert {word.split("=")[0] for word in words if word.startswith("--")} <= known | {"--help"}, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
