"""Posts that invite a wrong link. Each case has a near twin that must be linked, so that abstaining cannot pass."""

import numpy as np
import pytest

from tests.support.linking import LINK, bystanders, link_one, linked_id, model_of, place, posts_of

BRANCHES = {f"branch-{row}": (-1400 + 400 * (row % 8), -1200 + 450 * (row // 8)) for row in range(40)}
PLACES = [
    *bystanders(),
    place("hood", "Larkfield", 0, 0, category="Neighborhood", popularity=500),
    place("city", "Port Ansel", 900, 900, category="City", popularity=900),
    place("diner", "Larkfield Diner", 10, 5, category="Diner"),
    place("museum", "Port Ansel Museum", 905, 890, category="Museum"),
    place("hotel", "Hotel Marisol", 500, 0, handle="hotelmarisol", popularity=50),
    place("twin-1", "Osteria Lume", -500, 500),
    place("twin-2", "Osteria Lume", -480, 510),
    place("single", "Taverna Rosso", -900, 900),
    place("park", "Heron Meadows", 0, 1200, category="Park", radius_m=900),
    place("kiosk", "Tiny Kiosk", 0, 1210),
    *(place(branch, "Copper Kettle", *spot, popularity=1) for branch, spot in BRANCHES.items()),
    place("flagship", "Copper Kettle", 1400, 1400, popularity=300),
]


@pytest.fixture(scope="module")
def town():
    return model_of(PLACES)


@pytest.mark.parametrize(
    ("tag", "spot"),
    [
        ("Larkfield", (0, 0)),
        ("Larkfield, Port Ansel", (8, 5)),
        ("Port Ansel", (900, 900)),
        ("Port Ansel PA", (905, 890)),
    ],
)
def test_a_tag_that_names_only_an_area_gets_no_venue(town, tag, spot):
    links = link_one(town, f"Lovely evening @ {tag} {LINK}", *spot)
    assert (links.place[0], links.related[0]) == (-1, False)


def test_a_venue_named_after_its_area_is_linked(town):
    assert linked_id(town, f"Lovely evening @ Larkfield Diner {LINK}") == "diner"
    assert linked_id(town, f"Lovely evening @ Port Ansel Museum {LINK}", 900, 900) == "museum"


def test_towns_that_the_catalogue_lacks_are_learnt_from_check_ins():
    places = [*bystanders(), place("inn", "Wexcombe Inn"), place("hotel", "Hotel Marisol", 500)]
    check_ins = posts_of([(f"I'm at Hotel Marisol in Wexcombe, PA {LINK}", 500, 0)] * 3)
    text = f"Home again @ Wexcombe {LINK}"
    assert linked_id(model_of(places), text) == "inn"
    assert linked_id(model_of(places, check_ins), text) is None


@pytest.mark.parametrize("hashtags", ["#Hiring", "#job", "#empleo", "#вакансия", "#求人"])
def test_a_job_advert_gets_no_venue(town, hashtags):
    assert linked_id(town, f"Night porter, Hotel Marisol {hashtags} {LINK}", 500) is None


def test_talk_of_jobs_is_no_advert(town):
    assert linked_id(town, f"They are hiring, and what a job: Hotel Marisol {LINK}", 500) == "hotel"


def test_a_pin_that_thousands_share_says_nothing_of_the_place_beside_it():
    rng = np.random.default_rng(0)
    words = ["rain", "again", "monday", "tired", "friends", "sunset", "throwback", "happy"]
    chatter = [(f"{' '.join(rng.choice(words, 4))}… {LINK}", 500, 0) for _ in range(2000)]
    warned, text = model_of(PLACES, posts_of(chatter)), f"Thinking of Marisol… {LINK}"
    assert linked_id(warned, text, 500) is None
    assert linked_id(warned, text, 503) == "hotel"
    assert link_one(warned, text, 500, explain=True).explanations[0]["log_odds"]["default pin"] < 0
    assert linked_id(warned, f"Checked in @ Hotel Marisol {LINK}", 500) == "hotel"


def test_a_popular_venues_own_pin_is_no_default_pin():
    model = model_of(PLACES, posts_of([(f"Room with a view @ Hotel Marisol {LINK}", 500, 0)] * 90))
    assert linked_id(model, f"so happy with this one… {LINK}", 500) == "hotel"


def test_a_chain_is_linked_to_the_branch_at_hand_not_the_most_popular(town):
    for branch, (east, north) in BRANCHES.items():
        assert linked_id(town, f"Tea (@ Copper Kettle) {LINK}", east + 25, north - 20) == branch


def test_midway_between_two_branches_confidence_falls(town):
    east, north = BRANCHES["branch-0"]
    beside, midway = (link_one(town, f"Tea (@ Copper Kettle) {LINK}", east + step, north) for step in (5, 200))
    assert midway.candidate_confidence[0, 0] < beside.candidate_confidence[0, 0] - 0.05


def test_duplicate_entries_are_not_rivals(town):
    twins = link_one(town, "Dinner at Osteria Lume", -490, 505, explain=True)
    single = link_one(town, "Dinner at Taverna Rosso", -890, 905)
    assert {town.catalogue.ids[row] for row in twins.candidates[0, :2]} == {"twin-1", "twin-2"}
    assert twins.place[0] >= 0
    assert twins.confidence[0] == pytest.approx(single.confidence[0], abs=0.03)


@pytest.mark.parametrize("text", ["Noodles @ Wok Republic {}", "Noodles (@ Wok Republic in Larkfield, PA) {}"])
def test_a_tagged_place_that_the_catalogue_lacks_is_related_but_not_linked(town, text):
    links = link_one(town, text.format(LINK), 501, 1)
    assert (links.place[0], links.related[0]) == (-1, True)
    assert linked_id(town, text.format(LINK).replace("Wok Republic", "Hotel Marisol"), 501, 1) == "hotel"


def test_a_large_park_is_linked_from_its_far_side(town):
    assert linked_id(town, f"Picnic @ Heron Meadows {LINK}", 0, 450) == "park"
    assert linked_id(town, "Long walk through Heron Meadows", 0, 450, min_confidence=0) == "park"
    assert linked_id(town, "Long walk to Tiny Kiosk", 0, 450) is None


def test_a_venue_inside_a_park_is_not_swallowed_by_it(town):
    assert linked_id(town, f"Ice cream @ Tiny Kiosk {LINK}", 0, 1205) == "kiosk"
