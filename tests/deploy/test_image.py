"""The Dockerfile's instructions, carried out in a folder that stands for each stage's file system."""

import json
import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

pytestmark = pytest.mark.services

ROOT = Path(__file__).parents[2]


def test_the_dockerfile_builds_a_command_that_has_the_page(tmp_path):
    """The dependencies are borrowed from this environment, not installed again."""
    text = re.sub(r"(?<=[ =])/(?=src|opt|data)", f"{tmp_path}/", (ROOT / "deploy/Dockerfile").read_text())
    steps = [line.split(" ", 1) for line in text.splitlines() if not line.startswith("#") and line]
    sent = re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    environment, folder = dict(os.environ), tmp_path
    environment["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), environment["PATH"]])
    for instruction, argument in steps:
        if instruction == "WORKDIR":
            (folder := Path(argument)).mkdir(exist_ok=True)
        elif instruction == "COPY" and not argument.startswith("--from"):
            *sources, target = argument.split()
            assert set(sources) <= set(sent)
            for source in map(ROOT.joinpath, sources):
                (shutil.copytree if source.is_dir() else shutil.copy)(source, folder / target)
        elif instruction == "RUN":
            script = argument.replace("pip install", "pip install --no-deps")
            subprocess.run(script, shell=True, check=True, cwd=folder, env=environment)
        elif instruction == "ENV":
            environment |= dict(pair.replace("$PATH", environment["PATH"]).split("=", 1) for pair in argument.split())

    last = dict(steps)
    (packages,) = tmp_path.glob("opt/geochirp/lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    command = json.loads(last["ENTRYPOINT"]) + json.loads(last["CMD"])
    assert shutil.which(command[0], path=environment["PATH"]).startswith(str(tmp_path))
    assert "worker" in subprocess.check_output(command, cwd=folder, env=environment, text=True)
    page = "stream/web/static"
    assert {file.name for file in (packages / page).iterdir()} == {file.name for file in (ROOT / page).iterdir()}
    assert int(last["USER"].split(":")[0]) > 0
