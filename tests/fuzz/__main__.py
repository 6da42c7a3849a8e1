"""Fuzz one decoder with atheris: `python -m tests.fuzz records -max_total_time=600`. Other flags are libFuzzer's."""

import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["stream"], exclude=["stream.geo"], enable_loader_override=False):
    import stream.files.arrow
    import stream.files.shapes  # noqa: F401 (these two are otherwise imported late, and so not instrumented)
    from tests.fuzz.targets import TARGETS

if len(sys.argv) < 2 or sys.argv[1] not in TARGETS:
    sys.exit(f"name a target: {', '.join(TARGETS)}")
target, seeds = TARGETS[sys.argv[1]]
with tempfile.TemporaryDirectory() as directory:
    corpus = Path(directory, "corpus")
    corpus.mkdir()
    for number, seed in enumerate(seeds()):
        (corpus / str(number)).write_bytes(seed)
    flags = ["-timeout=20", "-max_len=8192", f"-artifact_prefix={tempfile.gettempdir()}/", *sys.argv[2:]]
    atheris.Setup([sys.argv[0], *flags, str(corpus)], lambda data: target(data, Path(directory, "input")))
    atheris.Fuzz()
