import pytest
from click.testing import CliRunner

from geochirp.cli.main import main
from tests.support.cli import records, run
from tests.support.formats import FORMATS, POSTS


def test_read_prints_posts_and_a_summary():
    result = run(
        "read",
        "-",
        "--since",
        "2015-04-30 06:00",
        "--timezone",
        "America/New_York",
        stdin=FORMATS["v1"](POSTS).decode(),
    )
    assert records(result) == [POSTS[0] | {"location": "point", "extra": {}, "hashtags": ["burger", "nyc"]}]
    assert result.stderr == "posts: read 5, used 1, filtered 4, rejected 0\n  filtered outside_period: 4\n"


@pytest.mark.parametrize("name", ["a.jsonl.zst", "a.csv.xz", "a.parquet", "a.geojson.bz2"])
def test_what_read_writes_it_reads_again(name, tmp_path):
    data = FORMATS["flat"]([post | {"mood": {"a": 1}} for post in POSTS[:3]])
    first = CliRunner().invoke(main, ["read", "-"], input=data)
    CliRunner().invoke(main, ["read", "-", "-o", str(tmp_path / name)], input=data)
    again = CliRunner().invoke(main, ["read", str(tmp_path / name)])
    assert (again.stdout, again.stdout.count("mood")) == (first.stdout, 3)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--timezone", "Mars/Olympus"], "not a zone"),
        (["--since", "yesterday"], "not a time"),
        (["--since", "2016", "--until", "2015"], "later than --since"),
        (["--column", "colour=red"], "not FIELD=NAME"),
        (["--encoding", "rot13"], "not an encoding"),
        (["--column", "lat=lon", "--column", "lon=lat"], "swapped"),
    ],
)
def test_mistakes_get_a_line_that_names_the_cause(flags, message):
    result = CliRunner().invoke(main, ["read", "-", *flags], input="lat,lon,text\n35.6,139.7,Tokyo\n")
    assert result.exit_code and not result.stdout
    assert message in result.stderr.splitlines()[-1]
