"""What the linker weighs, by name. Their order is part of the model format."""

from typing import NamedTuple


class Feature(NamedTuple):
    name: str
    evidence: str  # the kind under which `--explain` reports it
    rising: bool = True  # more of it never counts against a place


# Of a post and one candidate.
PLACE_FEATURES = (
    Feature("density", "distance"),  # log density of such an offset, for this client and a place of this size
    Feature("closeness", "distance"),  # minus the log of the distance
    Feature("pin_visits", "distance"),  # earlier posts from these exact coordinates that were about the place
    Feature("client_spread", "client", rising=False),
    Feature("size", "size", rising=False),
    Feature("popularity", "popularity"),
    Feature("listed_popularity", "popularity"),
    Feature("visitors", "popularity"),
    Feature("recent_visits", "popularity"),
    Feature("words", "words"),  # log likelihood ratio of the body, place against background
    Feature("best_word", "words"),
    Feature("region", "regions"),  # how much more than others this user favours the place's sBM regions
    Feature("body_length", "words", rising=False),
    Feature("category_words", "category"),  # log likelihood ratio of the body, category against all places
    Feature("topic", "category"),  # how well the body's words suit this kind of place
    Feature("area_entry", "category", rising=False),  # the entry is a town or neighbourhood
    Feature("category_time", "time"),
    Feature("place_time", "time"),
    Feature("user_visits", "history"),
    Feature("user_share", "history"),
    Feature("user_recency", "history"),
    Feature("user_taste", "history"),  # how like the places that the user goes to it is
    Feature("user_crowd", "history"),  # regulars go where regulars go, and one-off visitors where those do
    Feature("user_total", "history", rising=False),
    Feature("name_weight", "names"),  # how distinctive the part of the name that the body holds is
    Feature("name_cover", "names"),  # how much of the name that part is
    Feature("tag_has_name", "tag"),  # how much of the name the tag holds
    Feature("name_has_tag", "tag"),
    Feature("tag_is_name", "tag"),
)
(
    DENSITY, CLOSENESS, PIN_VISITS, CLIENT_SPREAD, SIZE, POPULARITY, LISTED_POPULARITY, VISITORS, RECENT_VISITS,
    WORDS, BEST_WORD, REGION, BODY_LENGTH, CATEGORY_WORDS, TOPIC, AREA_ENTRY, CATEGORY_TIME, PLACE_TIME,
    USER_VISITS, USER_SHARE, USER_RECENCY, USER_TASTE, USER_CROWD, USER_TOTAL,
    NAME_WEIGHT, NAME_COVER, TAG_HAS_NAME, NAME_HAS_TAG, TAG_IS_NAME,
) = range(len(PLACE_FEATURES))  # fmt: skip
NETWORK_INPUTS = TAG_HAS_NAME  # the network learns from posts whose marker was removed, so it never sees a tag

# Of the post alone, and of the ranking as a whole. The decision weighs these and the best candidate's features.
POST_FEATURES = (
    Feature("constant", "base"),
    Feature("certainty", "rivals"),  # log odds that the best candidate is the one, if any is
    Feature("tagging_client", "client"),  # share of the client's posts that carry a marker
    Feature("has_link", "client"),
    Feature("cut_off", "client"),
    Feature("reply", "words"),
    Feature("visit_words", "words"),  # how much the body reads like those of posts about places
    Feature("advert", "advert"),
    Feature("default_pin", "default pin"),
    Feature("area_tag", "area tag"),
    Feature("tag_weight", "tag"),  # how distinctive the tag's words are
    Feature("handle_tag", "tag"),  # the tag is an account's name, which the catalogue may not know
)
(
    CONSTANT, CERTAINTY, TAGGING_CLIENT, HAS_LINK, CUT_OFF, REPLY, VISIT_WORDS,
    ADVERT, DEFAULT_PIN, AREA_TAG, TAG_WEIGHT, HANDLE_TAG,
) = range(len(POST_FEATURES))  # fmt: skip

# Each situation has weights of its own.
SITUATIONS = ("plain", "check-in", "tagged", "shared", "visit")
PLAIN, CHECKED_IN, TAGGED, SHARED, VISIT = range(len(SITUATIONS))

SHORTLIST = 24
