"""A comparison in words, tables and plots."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from offline.evaluate_links import figures
from offline.evaluate_links.comparison import Comparison
from offline.evaluate_links.measures import MEASURES
from offline.report import Block, figure, heading, paragraph, table
from stream.arrays import Array
from stream.geo.distance import haversine_m

HEADER = ("Method", *MEASURES)
MISTAKES = 25


def rows(comparison: Comparison) -> list[list[str]]:
    return [
        [name, *(f"{value:.3f} ±{(high - low) / 2:.3f}" for value, low, high in result.scores.values())]
        for name, result in comparison.results.items()
    ]


def records(comparison: Comparison) -> list[dict[str, Any]]:
    return [
        {"method": name, "posts": int(comparison.scored.sum())}
        | {measure.lower().replace("-", "_"): estimate._asdict() for measure, estimate in result.scores.items()}
        | {"settings": list(result.settings)}
        for name, result in comparison.results.items()
    ]


def notes(comparison: Comparison) -> list[str]:
    scored, by_user = comparison.scored, comparison.experiment.split == "user"
    users, related = len(np.unique(comparison.authors[scored])), comparison.truth.related[scored].sum()
    lines = [
        f"Trained on {len(comparison.experiment.training):,} posts. Scored on {scored.sum():,} by "
        f"{users:,} users; {related:,} have a place. "
        + ("Each half of the users tunes for the other." if by_user else "As many earlier posts tune each method."),
        "± is half the width of a 95% bootstrap interval over users.",
    ]
    for method in ("sBM", "default"):
        if gain := comparison.gain(method):
            rival, (value, low, high) = gain
            lines.append(
                f"F1 of {method} against the best baseline, {rival}: {value:+.1%} ({low:+.1%} to {high:+.1%})."
            )
    return lines


def blocks(comparison: Comparison) -> Iterator[Block]:
    yield paragraph(" ".join(notes(comparison)))
    yield table(HEADER, rows(comparison))
    yield paragraph(
        "Precision and recall count a link only if its place is right. The R- measures ask only whether the post "
        "should have had one. Top-1 and top-5 rank the places of posts that have one, linked or not."
    )
    yield figure(figures.comparison({name: result.scores for name, result in comparison.results.items()}))

    if comparison.sweeps:
        yield heading("The sBM's regions and dummy places")
        yield paragraph(
            "One setting varies while the other keeps its default. The number of dummy places is a cap, and is "
            "swept only if some training posts are unrelated."
        )
        yield figure(figures.sweeps(comparison.sweeps))
    if comparison.methods.sbm is not None:
        yield heading("The sBM's regions beside k-means")
        yield paragraph(
            "Ellipses hold 95% of each region, over a sample of the training posts. Green marks the half with the "
            "higher weight in the sBM's response, or for k-means the higher share of related posts."
        )
        yield figure(
            figures.regions(comparison.methods.sbm, comparison.methods.task.corpus, comparison.experiment.seed)
        )
    if comparison.confidence is not None:
        yield from _about_the_default(comparison, comparison.confidence)

    tuned = [
        [name, *(", ".join(f"{key} {value}" for key, value in settings.items()) for settings in result.settings)]
        for name, result in comparison.results.items()
        if result.settings
    ]
    if tuned:
        yield heading("Tuned settings")
        yield table(["Method", *(f"Fold {number + 1}" for number in range(len(comparison.folds)))], tuned)


def _about_the_default(comparison: Comparison, confidence: Array) -> Iterator[Block]:
    link = comparison.results["default"].answers.link
    linked, right = link >= 0, comparison.truth.holds(link)
    yield heading("Calibration of the default")
    yield paragraph("A confidence can be trusted where the line follows the diagonal. Numbers count the links.")
    yield figure(figures.calibration(confidence[linked], right[linked]))

    posts, catalogue = comparison.experiment.labelled, comparison.methods.catalogue

    def describe(post: int, row: int) -> str:
        away_m = haversine_m(posts.lat[post], posts.lon[post], catalogue.lat[row], catalogue.lon[row])
        return f"{catalogue.names[row]} ({catalogue.ids[row]}, {away_m:,.0f} m)"

    def wanted(post: int) -> str:
        row_of, ids = catalogue.row_of, sorted(comparison.experiment.place_ids[post])
        return "; ".join(describe(post, row_of[place]) if place in row_of else place for place in ids) or "no place"

    wrong = np.flatnonzero(linked & ~right)
    worst = wrong[np.argsort(-confidence[wrong], kind="stable")[:MISTAKES]].tolist()
    yield heading("The default's worst mistakes")
    yield paragraph(f"The most confident of its {len(wrong):,} wrong links.")
    yield table(
        ("Confidence", "Post", "Text", "Linked to", "Label"),
        [
            (confidence[post], posts.ids[post], posts.texts[post], describe(post, link[post]), wanted(post))
            for post in worst
        ],
    )
