"""Model directories as releases wrote them, from a simulated town. Never remake one: add a fixture for a new format."""

import tarfile
from pathlib import Path

import orjson
import pytest

import geochirp
from stream.link.store import FORMAT

FIXTURES = Path(__file__).with_name("fixtures")
POST_FIELDS = ("id", "user_id", "created_at", "lat", "lon", "text", "source")


@pytest.mark.parametrize("stored_format", range(1, FORMAT + 1))
def test_a_released_model_opens_and_links_as_it_did(stored_format, tmp_path):
    with tarfile.open(FIXTURES / f"model-{stored_format}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    then = [orjson.loads(line) for line in (FIXTURES / f"model-{stored_format}.jsonl").read_bytes().splitlines()]
    model = geochirp.load_model(tmp_path / "model")
    posts = [{name: record[name] for name in POST_FIELDS} for record in then]

    assert any(record["poi"] for record in then)
    for old, new in zip(then, model.annotate(posts), strict=True):
        assert (new["model"], new["poi"] is None) == (old["model"], old["poi"] is None)
        assert new["candidates"][:1] == [pytest.approx(best, abs=0.002) for best in old["candidates"][:1]]
    assert any(record["poi"] for record in model.annotate(posts, method="sbm"))
