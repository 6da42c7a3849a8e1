"""Time and memory of one run of the periodic job, and the cost of counting a post. All data is simulated.

python -m benchmarks.tags [SCALE...]

Scale 1 is the paper's Manhattan: 5,500 cells and 800,000 uses in the window. The window before it, which `rising`
needs, holds as many again. Each scale runs in a fresh process, and its peak memory includes the uses themselves.
"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from h3.api import basic_int as h3

from offline.simulator import CitySettings, simulate
from stream.tags.estimate import estimate
from stream.tags.settings import TagSettings
from stream.tags.uses import Uses, uses_of
from stream.tags.window import TagWindow

DAY_MS = 86_400_000
RESOLUTION = 10
BATCHES = 480


def filled_window(scale: float) -> TagWindow:
    """Two days of posts in cells of very uneven traffic. Half of the tags are shared and half belong to a district."""
    random, size = np.random.default_rng(0), int(5500 * scale)
    disk = h3.grid_disk(h3.latlng_to_cell(40.76, -73.98, RESOLUTION), int((size / 3) ** 0.5) + 1)
    cells = np.sort(np.array(disk[:size], np.uint64))
    traffic = random.lognormal(0, 1.2, size)
    window, posts = TagWindow(DAY_MS, RESOLUTION), int(800_000 * scale) // BATCHES
    for batch in range(BATCHES):
        rows = random.choice(size, posts, p=traffic / traffic.sum())
        district = np.repeat(rows // 50 + 1, 2) * (random.random(2 * posts) < 0.5)
        rank = random.zipf(1.25, 2 * posts) % np.where(district > 0, 500, 200_000)
        tags = [f"d{place}tag{number}" for place, number in zip(district.tolist(), rank.tolist(), strict=True)]
        voices = (rows * 20 + random.integers(0, 200, posts)).astype(np.uint64) * 2 + 1
        time_ms = (batch * 2 * DAY_MS + random.integers(0, 2 * DAY_MS, posts)) // BATCHES
        window.add(Uses(np.arange(posts), time_ms, np.full(posts, 2, np.uint32), cells[rows], voices, tags))
    return window


def time_run(scale: float) -> str:
    estimate(filled_window(0.02).snapshot(), TagSettings())  # loads the kernels
    counts = filled_window(scale).snapshot()
    wall, cpu = time.perf_counter(), time.process_time()
    estimates = estimate(counts, TagSettings())
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return (
        f"{np.count_nonzero(estimates.posts):,} cells, {estimates.uses.sum():,} uses, "
        f"{len(estimates.community_records())} communities: {wall:.1f} s ({cpu:.1f} s of CPU), peak {peak_mb:,.0f} MB"
    )


def time_counting() -> str:
    posts = simulate(CitySettings(posts=50_000)).posts
    batches = [posts.take(rows) for rows in np.array_split(np.arange(len(posts)), 50)]
    for batch in batches:  # loads the libraries, and finds cells and hashtags, as the annotator has by then
        TagWindow(DAY_MS, 8).add(uses_of(batch, 8))
    window, start = TagWindow(DAY_MS, 8), time.process_time()
    for batch in batches:
        window.add(Uses.from_bytes(uses_of(batch, 8).to_bytes()))
    return (
        f"counting, to bytes and back into a window: {(time.process_time() - start) / len(posts) * 1e6:.2f} µs a post"
    )


if __name__ == "__main__":
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for line in pool.map(time_run, [float(scale) for scale in sys.argv[1:]] or [1, 10]):
            print(line, flush=True)
    print(time_counting())
