import numpy as np
import pytest

from stream.link.markers import CHECK_IN, NO_MARKER, SHARE, read_markers
from tests.support.linking import LINK


def parts(text, place_name=None):
    """The style, body and tag."""
    marked = read_markers(["an earlier post @ Elsewhere", text], [None, place_name])
    spans = (marked.tokens.starts[1], marked.body_end[1]), (marked.tag_start[1], marked.tag_end[1])
    return marked.style[1], *(" ".join(marked.tokens.words(np.arange(*span))) for span in spans)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"Lunch (@ Blue Door) {LINK}", (CHECK_IN, "lunch", "blue door")),
        (f"Lunch (@ Blue Door in Leeds, UK w/ 2 others) {LINK}", (CHECK_IN, "lunch", "blue door")),
        (f"Lunch (at Blue Door) {LINK}", (CHECK_IN, "lunch", "blue door")),
        (f"I'm at Blue Door (Leeds, UK) {LINK}", (CHECK_IN, "", "blue door")),
        (f"I’m at Inn in the Park in Leeds, UK {LINK}", (CHECK_IN, "", "inn in the park")),
        (f"Up @ 5 for this @ Blue Door {LINK}", (SHARE, "up 5 for this", "blue door")),
        ("Lunch 📍Blue Door", (SHARE, "lunch", "blue door")),
        (f"ランチ 場所: 青門 {LINK}", (SHARE, "ラン ンチ", "青門")),
        ("Lunch with @blue_door", (NO_MARKER, "lunch with bluedoor", "")),
        ("Lunch (at last)", (NO_MARKER, "lunch at last", "")),
        (f"Lunch @ … {LINK}", (NO_MARKER, "lunch", "")),
        ("", (NO_MARKER, "", "")),
    ],
)
def test_markers(text, expected):
    assert parts(text) == expected


@pytest.mark.parametrize("opening", ["I'm at", "Mad @"])
def test_a_long_sentence_with_no_link_is_no_tag(opening):
    assert parts(f"{opening} the point where nothing that happens today could surprise me any more")[0] == NO_MARKER


def test_the_records_own_venue_is_the_tag_only_if_the_text_has_none():
    assert parts("Lunch", "Red Gate") == (SHARE, "lunch", "red gate")
    assert parts(f"Lunch @ Blue Door {LINK}", "Red Gate") == (SHARE, "lunch", "blue door")


def test_a_text_is_cut_off_only_if_a_link_follows_the_ellipsis():
    marked = read_markers([f"A long story… {LINK}", f"A long story... {LINK}", "A long story…", LINK], [None] * 4)
    assert marked.cut_off.tolist() == [True, True, False, False]
    assert marked.has_link.tolist() == [True, True, False, True]
