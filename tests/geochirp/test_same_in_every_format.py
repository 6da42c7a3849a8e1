import random

import pytest
from click.testing import CliRunner

from geochirp.cli.main import main
from stream.posts.flat import flat_records
from tests.support.formats import CATALOGUES, FORMATS, PLACES, SPREADSHEETS, lines

WRITERS = FORMATS | SPREADSHEETS


def printed(*args, stdin=None):
    result = CliRunner().invoke(main, list(map(str, args)), input=stdin)
    assert result.exit_code == 0, result.output
    return sorted(result.stdout.split("\n")[:-1])


@pytest.fixture(scope="module")
def posts(city):
    """With the fields that all formats can hold, and on days that show whether the day or the month comes first."""
    return [
        {
            "id": str(590_000_000_000_000_000 + row),
            "user_id": post["user_id"],
            "created_at": f"2015-04-{29 + row % 2}{post['created_at'][10:19]}Z",
            "lat": post["lat"],
            "lon": post["lon"],
            "text": post["text"],
            "source": post.get("source", "Web"),
        }
        for row, post in enumerate(flat_records(city.posts)[::25])
    ]


@pytest.mark.parametrize("command", ["annotate", "tags"])
def test_results_depend_on_neither_format_nor_row_order(command, posts, model_dir):
    args = [command, "-", *(["--model", model_dir] if command == "annotate" else [])]
    expected = printed(*args, stdin=lines(posts))
    assert sum('"confidence":' in line or '"tag":' in line for line in expected) > 10
    for name, write in WRITERS.items():
        assert printed(*args, stdin=write(random.Random(name).sample(posts, len(posts)))) == expected, name


@pytest.mark.parametrize(("name", "place_id"), [("overture", "1"), ("wkt", "1"), ("overpass", "node/1")])
def test_a_catalogue_alone_gives_a_model_that_links(name, place_id, tmp_path):
    (tmp_path / "places").write_bytes(CATALOGUES[name]())
    printed("train", "--pois", tmp_path / "places", "--out", tmp_path / "model")
    post = {"lat": PLACES[0]["lat"], "lon": PLACES[0]["lon"], "text": "I'm at Café Zoë"}
    (annotation,) = printed("annotate", "--model", tmp_path / "model", "-", stdin=lines([post]))
    assert f'"poi":{{"id":"{place_id}"' in annotation
