"""Names are found in any script, and in the shapes that posts give them."""

import pytest

from stream.link import features as f
from tests.support.linking import LINK, bystanders, linked_id, model_of, place, posts_of

NAMES = {
    "accents": "Café Zoë Müller",
    "polish": "Łódka Złota",
    "arabic": "مطعم الأندلس",
    "cyrillic": "Кофейня Ёлочка",
    "chinese": "鼎泰豐小籠包",
    "japanese": "すし処さくら",
    "thai": "ร้านส้มตำนัว",
    "korean": "명동교자",
    "hashtag": "Bryony Gardens",
    "long": "Metropolitan Observatory of Natural Wonders",
    "apostrophe": "Giuseppe's Trattoria",
}


@pytest.fixture(scope="module")
def street():
    """Every named place is 40 m off, and one that is never named is right here."""
    named = [place(key, name, 40, row) for row, (key, name) in enumerate(NAMES.items())]
    handle = place("handle", "Quince", -40, 0, handle="eat_at_number9")
    alias = place("alias", "Stadion Narodowy", 0, -40, aliases=("National Arena", "國家體育場"))
    return model_of([*bystanders(), *named, handle, alias, place("closest", "Plumbing Supplies")])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("brunch at CAFE ZOE MULLER today", "accents"),
        ("obiad w lodka zlota", "polish"),
        ("عشاء رائع بمطعم الاندلس الليلة", "arabic"),
        ("сидим в кофейне елочка", "cyrillic"),
        ("今天去鼎泰豐小籠包吃午餐", "chinese"),
        ("今日はすし処さくらでランチ", "japanese"),
        ("มากินข้าวที่ร้านส้มตำนัวอร่อยมาก", "thai"),
        ("오늘 명동교자에서 점심", "korean"),
        ("so green #BryonyGardens", "hashtag"),
        ("thanks for dinner @eat_at_number9", "handle"),
        ("kick-off at the national arena", "alias"),
        ("在國家體育場看球", "alias"),
        ("pasta at giuseppes trattoria", "apostrophe"),
        (f"What a day @ Metropolitan Observ… {LINK}", "long"),
        (f"What a day @ Metropolitan Obs... {LINK}", "long"),
    ],
)
def test_a_name_in_the_text_beats_the_closest_place(street, text, expected):
    assert linked_id(street, text) == expected


def test_a_name_inside_a_hashtag_is_found_among_the_nearest_few():
    """Such a hashtag does not bring its place onto the shortlist."""
    model = model_of([*bystanders(), place("gardens", NAMES["hashtag"], 40), place("closest", "Plumbing Supplies")])
    assert linked_id(model, "so green #ilovebryonygardens2024") == "gardens"


@pytest.mark.parametrize("key", NAMES)
def test_a_tag_is_matched_from_farther_than_any_neighbour(street, key):
    assert linked_id(street, f"😀 @ {NAMES[key]} {LINK}", 1200, 0) == key


@pytest.mark.parametrize("text", ["nothing much today", "今天天气很好", "сегодня дождь", "วันนี้ฝนตก", "الجو جميل اليوم"])
def test_text_that_names_nothing_is_left_alone(street, text):
    assert linked_id(street, text) is None


def test_a_name_inside_a_longer_plain_word_is_no_match(street):
    def cover(text):
        return street.linker.examine(posts_of([(text, -40, 0)]), slice(0, 1)).lists.features[f.NAME_COVER].max()

    assert (cover("a quince"), cover("a harlequince")) == (1, 0)


def test_a_venue_that_the_record_names_is_a_tag(street):
    links = street.link(posts_of([("nothing much today", 0, 0)], place_names=["Bryony Gardens"]))
    assert street.catalogue.ids[links.place[0]] == "hashtag"
