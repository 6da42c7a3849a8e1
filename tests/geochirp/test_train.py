"""`geochirp train`. It runs in this process, to spare each test the start-up."""

from pathlib import Path

import pytest
from click.testing import CliRunner

from geochirp.cli.main import main
from stream.link.store import current_version, list_versions
from tests.support.cli import records, run
from tests.support.linking import LINK, position

NAMES = ["Blue Door", "Red Gate", "Green Lantern", "Amber Room"]
VALIDATED = "--pois pois.csv --validation visits.csv"


def write(name, header, rows):
    Path(name).write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]), encoding="utf-8")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    spots = [position(200 * row, 0) for row in range(len(NAMES))]
    write("pois.csv", "id,name,lat,lon", [(f"p{row}", name, *spots[row]) for row, name in enumerate(NAMES)])
    write("one-place.csv", "id,name,lat,lon", [("p0", NAMES[0], *spots[0])])
    visits = [(row, f"tea @ {NAMES[row % 4]} {LINK}", *spots[row % 4], f"p{row % 4}") for row in range(40)]
    write("visits.csv", "id,text,lat,lon,poi_id", visits)
    write("posts.csv", "id,text,lat,lon", [visit[:4] for visit in visits])
    write("labels.csv", "id,poi_ids", [(visit[0], visit[4]) for visit in visits])
    write("other-labels.csv", "id,poi_ids", [(999, "p0")])
    write("elsewhere.csv", "id,text,lat,lon", [(1, "hello", -33.9, 151.2)])
    write("no-position.csv", "id,name", [("p0", NAMES[0])])
    write("empty.csv", "id,name,lat,lon", [])


def train(arguments, succeeds=True):
    result = CliRunner().invoke(main, ["train", "--out", "model", *arguments.split()], catch_exceptions=False)
    assert (result.exit_code == 0) == succeeds, result.stderr
    return result.stderr.splitlines()[-1]


def current():
    return current_version(Path("model"))


def test_a_catalogue_alone_trains_a_model_that_annotate_uses():
    published = run("train", "--pois", "pois.csv", "--out", "model")
    assert (published.stdout, current() in published.stderr) == ("", True)
    annotated = records(run("annotate", "--model", "model", "--explain", "--min-confidence", 0.9, "posts.csv"))
    assert [record["poi"]["id"] for record in annotated] == ["p0", "p1", "p2", "p3"] * 10


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--pois empty.csv", "empty.csv"),
        ("--pois no-position.csv", "no-position.csv"),
        ("--pois pois.csv --posts missing.csv", "missing.csv"),
        ("--pois pois.csv --posts elsewhere.csv", "outside"),
        ("--pois pois.csv --validation elsewhere.csv", "outside"),
        ("--pois pois.csv --validation posts.csv", "add a poi_id column"),
        ("--pois pois.csv --validation posts.csv --labels other-labels.csv", "other-labels.csv"),
        ("--pois pois.csv --labels labels.csv", "--labels needs --validation"),
        ("--pois pois.csv --out pois.csv/model", "pois.csv/model"),
    ],
)
def test_a_failed_run_says_why_in_a_line_and_leaves_the_old_model(arguments, cause):
    train("--pois pois.csv")
    before = current()
    error = train(arguments, succeeds=False)
    assert error.startswith("Error: ")
    assert cause in error
    assert [manifest.version for manifest in list_versions(Path("model"))] == [before] == [current()]


def test_a_clearly_worse_model_is_published_only_by_force():
    train(VALIDATED)
    good, worse = current(), "--pois one-place.csv --validation visits.csv"
    assert "clearly worse" in train(worse, succeeds=False)
    assert current() == good
    train(f"{worse} --force")
    assert current() != good


def test_a_catalogue_that_lost_a_district_is_clearly_worse():
    far = position(80_000, 0)
    write("two-towns.csv", "id,name,lat,lon", [("p0", NAMES[0], *position(0, 0)), ("far", NAMES[1], *far)])
    visits = [(f"tea @ {NAMES[0]} {LINK}", *position(0, 0), "p0"), (f"tea @ {NAMES[1]} {LINK}", *far, "far")] * 20
    write("visits.csv", "id,text,lat,lon,poi_id", [(row, *visit) for row, visit in enumerate(visits)])
    train("--pois two-towns.csv --validation visits.csv")
    assert "clearly worse" in train("--pois one-place.csv --validation visits.csv", succeeds=False)


def test_retraining_with_the_same_validation_posts_is_not_refused():
    """The current model has learnt where each of these users goes, which the new one must not be held to."""
    write("visits.csv", "id,user_id,text,lat,lon,poi_id", [
        (row, row % 2, "here", *position(100, 0), f"p{row % 2}") for row in range(200)
    ])  # fmt: skip
    train(VALIDATED)
    first = current()
    train(f"{VALIDATED} --seed 1 --tips visits.csv")
    assert current() != first


def test_labels_in_a_file_of_their_own_work_as_poi_id_does():
    train(VALIDATED)
    train("--pois pois.csv --validation posts.csv --labels labels.csv")
    (manifest,) = list_versions(Path("model"))
    assert (manifest.details["validation_posts"], manifest.details["validation_f1"]) == (40, 1)


def test_a_damaged_model_does_not_block_its_replacement():
    train(VALIDATED)
    damaged = current()
    next(Path("model/versions", damaged).glob("*.npy")).write_bytes(b"")
    train("--pois one-place.csv --validation visits.csv")
    assert current() != damaged
