"""A comparison as tables for the terminal, and as an HTML report."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from offline.evaluate_tags import plots
from offline.evaluate_tags.comparison import Comparison
from offline.evaluate_tags.measures import AT_10, PERCENTS, Scores
from offline.report import Block, figure, heading, paragraph, table, text_table, write_report
from stream.tags.counts import UseLog
from stream.tags.distances import influence
from stream.tags.estimate import estimate
from stream.tags.records import Estimates

_MEASURES = ("mass@10", "P@10", "R@10", "F1@10", *(f"JSD@{percent}%" for percent in PERCENTS))
_BUSIEST = 12  # communities in the tables


class Section(NamedTuple):
    title: str
    explanation: str
    header: tuple[str, ...]
    rows: list[tuple[Any, ...]]


def summary(comparison: Comparison) -> str:
    tables = (f"{part.title}\n{text_table(part.header, part.rows)}" for part in _sections(comparison))
    return "\n\n".join([_scope(comparison), *tables])


def write_tag_report(path: Path, comparison: Comparison) -> None:
    ahead, distances, estimators, by_k = map(_blocks, _sections(comparison))
    estimates = estimate(comparison.split.window, comparison.settings)
    communities = sorted(estimates.community_records(), key=lambda record: -record["uses"])[:_BUSIEST]
    listed = [
        (each["community"], each["cells"], each["uses"], " ".join(item["tag"] for item in each["tags"]))
        for each in communities
    ]
    busiest = [record["community"] for record in communities]
    blocks = [
        paragraph(_scope(comparison)),
        paragraph(
            "mass@10 is the share of a cell's real uses that the ten likeliest tags cover. P, R and F1 are the paper's "
            "weighted precision, recall and F1; recall rewards a narrow estimate. JSD is the Jensen-Shannon divergence "
            "over the top part of a cell's tags: lower is better, and 0.693 is the worst."
        ),
        *ahead,
        figure(plots.mass_bars(comparison.ahead, comparison.hidden)),
        figure(plots.depth_curves(comparison.ahead)),
        *distances,
        figure(plots.depth_curves(comparison.by_distance)),
        *estimators,
        *by_k,
        figure(plots.k_curves(comparison.by_k)),
        heading("The communities of the whole input"),
        figure(plots.community_map(estimates)),
        table(("busiest communities", "cells", "uses", "distinctive tags"), listed),
        heading("Influence"),
        paragraph(
            "The paper's signed influence between the busiest communities: the mean lead in first using the tags that "
            "both used, in per cent of the input's span. Blue means that the row's community takes tags up first, "
            "as busy ones tend to."
        ),
        figure(plots.influence_grid(busiest, _leads(comparison.split.log, estimates, busiest))),
    ]
    write_report(path, "Hashtag estimates", blocks)


def _leads(log: UseLog, estimates: Estimates, communities: list[int]) -> Any:
    groups = estimates.community[np.searchsorted(estimates.cells, log.grid.cells)]
    lags, _ = influence(log.count_groups(log.all_rows, groups), np.array(communities), np.array(communities))
    return -100 * lags


def _scope(comparison: Comparison) -> str:
    split = comparison.split
    return (
        f"{len(split.log.tags):,} uses of {len(split.log.tag_names):,} tags in {len(np.unique(split.log.cells)):,} "
        f"cells at resolution {split.window.resolution}; {len(split.scored):,} cells scored; "
        f"{comparison.k} communities in the first half."
    )


def _sections(comparison: Comparison) -> list[Section]:
    hidden = {name: scores.mass for name, scores in comparison.hidden.items()}
    ahead = [(name, *_row(each), each.promised, hidden.get(name)) for name, each in comparison.ahead.items()]
    as_in_paper = (
        "Communities come from the first half. Each cell's second half is estimated from the other cells' second half."
    )
    return [
        Section(
            "The second half, estimated from the first",
            "Promised is the sum of the top ten p, which should be near mass@10. Hidden is mass@10 when the cell's own "
            "posts are taken away.",
            ("method", *_MEASURES, "promised", "hidden"),
            ahead,
        ),
        Section(
            "Distances, as in the paper's Table III",
            f"The community estimator. {as_in_paper}",
            ("distance", *_MEASURES),
            [(name, *_row(scores)) for name, scores in comparison.by_distance.items()],
        ),
        Section(
            "Estimators, as in the paper's Table IV",
            as_in_paper,
            ("estimator", *_MEASURES),
            [(name, *_row(scores)) for name, scores in comparison.by_estimator.items()],
        ),
        Section(
            "The number of communities",
            "The paper picks k by F1. geochirp picks it by the held-out log-likelihood, inside the window.",
            ("k", *_MEASURES, "log-likelihood"),
            [(trial.k, *_row(trial.scores), trial.likelihood) for trial in comparison.by_k],
        ),
    ]


def _row(scores: Scores) -> tuple[float, ...]:
    return scores.mass, scores.precision[AT_10], scores.recall[AT_10], scores.f1[AT_10], *scores.divergence


def _blocks(section: Section) -> list[Block]:
    return [heading(section.title), paragraph(section.explanation), table(section.header, section.rows)]
