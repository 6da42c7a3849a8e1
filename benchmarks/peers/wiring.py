"""What the benchmark tells each peer."""

import os
from pathlib import Path

BROKER = os.environ["BENCH_BROKER"]
NAME = os.environ["BENCH_NAME"]
INPUT = os.environ["BENCH_INPUT"]
OUTPUT = os.environ["BENCH_OUTPUT"]
USES = os.environ["BENCH_USES"]
MODEL = Path(os.environ["BENCH_MODEL"])
STATE = Path(os.environ["BENCH_STATE"])
BATCH = 4000
COMMIT_SECONDS = 2
