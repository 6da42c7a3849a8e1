"""`geochirp evaluate links` on a small simulated city."""

import pytest

from offline.evaluate_links.names import METHODS
from offline.simulator import CitySettings, simulate
from tests.support.browser import chromium
from tests.support.cli import records, run


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    directory = tmp_path_factory.mktemp("town")
    simulate(CitySettings(seed=3, places=400, users=120, posts=3000, days=3)).write(directory)
    return directory


def evaluate(town, *more, **settings):
    inputs = "--pois", "pois.csv", "--tips", "tips.csv", "--posts", "posts.jsonl"
    return run("evaluate", "links", *inputs, *more, cwd=town, **settings)


@pytest.fixture(scope="module")
def scores(town):
    return {record["method"]: record for record in records(evaluate(town, "--labels", "labels.csv", "--json"))}


def test_every_method_is_scored_and_those_that_read_names_beat_the_nearest_place(scores):
    assert tuple(scores) == METHODS
    for method, record in scores.items():
        assert record["f1"]["low"] < record["f1"]["value"] < record["f1"]["high"]
        assert record["f1"]["value"] <= record["r_f1"]["value"]
        if method != "nearest" and "W4" not in method:  # W4 ties no word to a place
            assert record["top_1"]["value"] > scores["nearest"]["top_1"]["value"]
    assert max(scores, key=lambda method: scores[method]["f1"]["value"]) == "default"


@pytest.mark.services
def test_the_report_draws_every_plot_with_no_network(town, scores):
    with chromium() as browser:
        page, faults = browser.new_page(offline=True), []
        page.on("pageerror", faults.append)
        page.on("requestfailed", faults.append)
        page.goto((town / "links-report.html").as_uri())
        page.wait_for_function("document.querySelectorAll('.js-plotly-plot .cartesianlayer').length == 4")
        assert page.locator("table").first.locator("td:first-child").all_inner_texts() == list(METHODS)
        assert f"{scores['sBM']['f1']['value']:.3f}" in page.locator("table").first.inner_text()
        assert "worst mistakes" in page.inner_text("body")
        assert not faults


def test_chosen_methods_print_as_a_table(town):
    chosen = "--method", "rank", "--method", "nearest"
    result = evaluate(town, "--labels", "labels.csv", "--split", "time", *chosen, "--report", "two.html")
    assert [line.split()[1] for line in result.stdout.splitlines()[2:]] == ["nearest", "RANK"]
    assert (town / "two.html").exists()


@pytest.mark.parametrize(("more", "cause"), [((), "--labels"), (("--report", "no/such/report.html"), "no directory")])
def test_a_run_that_cannot_succeed_says_why(town, more, cause):
    result = evaluate(town, *more, check=False)
    assert result.returncode == 1
    assert cause in result.stderr.splitlines()[-1]
    assert "Traceback" not in result.stderr
