import re
from pathlib import Path

import numpy as np
from prometheus_client import CollectorRegistry, Histogram

from stream.web.histogram import BatchHistogram
from stream.web.metrics import REGISTRY


def test_a_batch_histogram_equals_the_librarys():
    values = np.random.default_rng(1).integers(0, 12, 500) / 2  # many fall on a bucket's edge
    ours, theirs = CollectorRegistry(), CollectorRegistry()
    batched = BatchHistogram("metres", "", (1, 2.5, 5), ours)
    single = Histogram("metres", "", buckets=(1, 2.5, 5), registry=theirs)
    for part in (values[:200], values[:0], values[200:]):
        batched.observe_all(part)
    for value in values:
        single.observe(value)
    assert list(ours.collect()) == list(theirs.collect())


def test_the_docs_list_every_metric_as_it_is_declared():
    page = (Path(__file__).parents[3] / "docs/monitoring.md").read_text()
    listed = set(re.findall(r"^\| `(geochirp_\w+)[^`]*` \| (\w+) \| (.+) \|$", page, re.MULTILINE))
    families = [family for family in REGISTRY.collect() if family.name.startswith("geochirp_")]
    assert listed == {(f.name + "_total" * (f.type == "counter"), f.type, f.documentation) for f in families}
