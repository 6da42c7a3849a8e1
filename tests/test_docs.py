"""The manual's examples run, and its commands and links exist."""

import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import click
import orjson
import pytest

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


@pytest.mark.services
def test_the_kafka_and_http_examples_run(folder, apache_kafka, topics):
    """Variables point the commands, as they are written, at the test's broker and topics."""
    port = str(free_port())
    flags = dict(flag.removeprefix("--").split("=") for flag in topic_args(topics))
    flags |= {"broker": apache_kafka.address, "port": port}
    variables = {"GEOCHIRP_" + flag.upper().replace("-", "_"): value for flag, value in flags.items()}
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
