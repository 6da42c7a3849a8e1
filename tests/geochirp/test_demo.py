import re
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.support.cli import GEOCHIRP, records, run

ROOT = Path(__file__).parents[2]
SUMMARY = re.compile(r"Annotated ([\d,]+) posts, linked ([\d,]+) to [\d,]+ places, and estimated the hashtags of (\d+)")


def summary_of(text):
    return [int(number.replace(",", "")) for number in SUMMARY.search(text).groups()]


def test_the_demo_replays_a_file_as_annotate_reads_it(city_dir, model_dir):
    expected = records(run("annotate", "--model", model_dir, city_dir / "posts.jsonl"))
    result = run("demo", "--once", "--port", 0, "--model", model_dir, city_dir / "posts.jsonl")
    annotated, linked, cells = summary_of(result.stderr)
    assert (annotated, linked) == (len(expected), sum(record["poi"] is not None for record in expected))
    assert cells > 0


def test_a_signal_stops_the_demo_and_its_worker(city_dir, model_dir):
    command = [*GEOCHIRP, "demo", "--port=0", f"--model={model_dir}", city_dir / "posts.jsonl"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8") as demo:
        try:
            next(line for line in demo.stderr if "→" in line)
            workers = psutil.Process(demo.pid).children(recursive=True)
        finally:
            demo.send_signal(signal.SIGTERM)
        assert summary_of(demo.stderr.read())[0] > 0
    assert demo.returncode == 0
    assert workers
    assert not [worker for worker in psutil.wait_procs(workers, 10)[1] if worker.status() != psutil.STATUS_ZOMBIE]


@pytest.mark.services
def test_the_demo_runs_from_an_installed_wheel(tmp_path):
    """The wheel is built from the committed files, by way of a git URL, and gets only its declared dependencies."""
    python = tmp_path / "venv" / "bin" / "python"
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    pip = [python, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "-w", tmp_path, f"git+{ROOT.as_uri()}"], check=True)
    lock = ROOT / "requirements.lock"
    subprocess.run([*pip, "install", "--no-compile", "-c", lock, *tmp_path.glob("*.whl")], check=True)
    demo = [python.with_name("geochirp"), "demo", "--once", "--port=0"]
    result = subprocess.run(demo, cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stderr
    annotated, linked, cells = summary_of(result.stderr)
    assert annotated > 35_000
    assert 0.15 < linked / annotated < 0.35
    assert cells > 100
