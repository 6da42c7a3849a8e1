"""The weights before anything is learnt. They are set by reasoning, and training only moves away from them.

A ranking weight near 1 takes a log likelihood ratio at its word. Decision weights are in log odds.
"""

import numpy as np

from stream.arrays import Array
from stream.link import features as f
from stream.link.tables import Weights, frozen

# Distance and popularity are close to true probabilities. Words, categories and times overlap, so they count for less.
_FIT = {
    "density": 1.0, "popularity": 0.8, "pin_visits": 1.5, "words": 0.6, "category_words": 0.5, "topic": 0.5,
    "region": 0.3, "category_time": 0.6, "place_time": 0.5, "user_visits": 2.0, "user_taste": 0.5, "name_weight": 2.0,
    "name_cover": 1.5, "area_entry": -2.0,
}  # fmt: skip
# A tag that agrees with a name outweighs all else. With no tag, a name in the text is the likeliest reason to be read
# as about a place at all.
_BY_TAG = {"fit": 0.6, "tag_is_name": 6.0, "tag_has_name": 2.0, "name_has_tag": 4.0}
_BY_NAME = {"fit": 1.0, "name_weight": 1.5, "name_cover": 1.5}
_RANKING = {"plain": _BY_NAME, "check-in": _BY_TAG, "tagged": _BY_TAG, "shared": _BY_NAME, "visit": {"fit": 1.0}}

_NEVER = {"area_entry": -12.0, "area_tag": -12.0, "advert": -12.0}
_TAG_AGREES = {
    "tag_is_name": 2.5, "tag_has_name": 1.5, "name_has_tag": 2.5, "density": 0.3, "certainty": 0.2, "popularity": 0.1,
    "pin_visits": 1.0,
}  # fmt: skip
_TEXT_AGREES = {
    "name_weight": 2.0, "name_cover": 2.0, "density": 0.3, "popularity": 0.2, "certainty": 0.2, "best_word": 0.2,
    "category_words": 0.2, "user_visits": 0.5, "pin_visits": 0.7, "visit_words": 0.3, "default_pin": -1.0,
}  # fmt: skip
# The constants follow how often such a post is about a catalogued place when nothing else speaks for it.
_DECISION = {
    "plain": {"constant": -5.0, "reply": -1.0, **_TEXT_AGREES},
    "check-in": {"constant": -3.0, **_TAG_AGREES},
    "tagged": {"constant": -3.5, "handle_tag": 1.0, **_TAG_AGREES},
    "shared": {"constant": -3.0, **_TEXT_AGREES},
    "visit": {"certainty": 1.0},
}


def default_weights() -> Weights:
    place, post = ([feature.name for feature in group] for group in (f.PLACE_FEATURES, f.POST_FEATURES))
    return frozen(
        Weights(
            hidden=np.zeros((0, f.NETWORK_INPUTS + 1), np.float32),
            output=np.zeros(0, np.float32),
            direct=_row(_FIT, place[: f.NETWORK_INPUTS]),
            ranking=np.array([_row(_RANKING[situation], [*place, "fit"]) for situation in f.SITUATIONS]),
            decision=np.array([_row(_DECISION[situation] | _NEVER, place + post) for situation in f.SITUATIONS]),
        )
    )


def _row(weights: dict[str, float], names: list[str]) -> Array:
    row = np.zeros(len(names), np.float32)
    row[[names.index(name) for name in weights]] = list(weights.values())
    return row
