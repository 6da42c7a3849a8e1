"""Why a post is not used. These slugs appear in summaries, metrics and dead letters."""

# Sound, but not for us.
FILTER_REASONS = (
    "no_location",
    "outside_area",
    "imprecise",
    "repost",
    "notice",
    "counts",
    "empty",
    "repeated_id",
    "outside_period",
    "no_time",
)

# Faulty.
REJECT_REASONS = (
    "bad_json",
    "bad_row",
    "not_a_post",
    "bad_tweet",
    "bad_coordinates",
    "swapped_coordinates",
    "bad_time",
    "ambiguous_date",
    "bad_id",
    "rounded_id",
    "bad_text",
    "too_large",
    "too_deep",
)
