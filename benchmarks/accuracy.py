"""The default linker's accuracy on held-out posts, and what each kind of evidence adds to it.

No figure is from a post that training or calibration saw. To drop a kind of evidence, its features are set to zero
and the network and the calibration are fitted again; the sBM, the weak labels and the shortlists stay as they are.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from geochirp.cli.reading import INPUT_FILE
from offline.link.calibration import calibrate
from offline.link.defaults import default_weights
from offline.link.examples import Examples, examples_of
from offline.link.network import fit_network
from offline.link.validation import Validation
from offline.train import Trained, train
from stream.arrays import Array
from stream.files.options import ReadOptions
from stream.hashing import hash_strings
from stream.link import features as f
from stream.link.annotator import linkable
from stream.link.linker import Linker
from stream.link.links import MIN_CONFIDENCE_TAGGED, MIN_CONFIDENCE_UNTAGGED, LinkOptions
from stream.link.model import Model
from stream.link.ranking import decide
from stream.link.store import publish
from stream.places.read import read_catalogue, read_tips
from stream.posts.batch import PostBatch
from stream.posts.labels import Label, read_labels
from stream.posts.read import read_posts
from stream.tally import Tally

FOLDS = 5
KINDS = list(dict.fromkeys(feature.evidence for feature in f.PLACE_FEATURES))


class Answers(NamedTuple):
    candidates: Array  # int32[posts, at least 5]
    confidence: Array  # of the first
    linked: Array


class Task(NamedTuple):
    posts: PostBatch
    labels: Sequence[Label]

    def rows(self, rows: Array) -> "Task":
        return Task(self.posts.take(rows), [self.labels[row] for row in rows])

    def right_rows(self, model: Model) -> list[list[int]]:
        row_of = model.catalogue.row_of
        return [[row_of[place] for place in label.poi_ids if place in row_of] for label in self.labels]


def report(name: str, model: Model, task: Task, answers: Answers) -> None:
    """A post that `annotate` would filter out counts as unlinked."""
    pairs = zip(answers.candidates[:, :5].tolist(), task.right_rows(model), strict=True)
    kept, _ = linkable(model.area, task.posts)
    hits = np.array([[row in right for row in rows] for rows, right in pairs]) & kept[:, None]
    wanted, linked = np.array([bool(label.poi_ids) for label in task.labels]), answers.linked & kept
    figures = {"top1": hits[wanted, 0].mean(), "top5": hits[wanted].any(axis=1).mean()}
    if not wanted.all():
        untagged = np.array([label.tagged is False for label in task.labels])
        for key, among in (("f1", np.ones_like(wanted)), ("f1_untagged", untagged)):
            figures[key] = 2 * (hits[:, 0] & linked)[among].sum() / (linked[among].sum() + wanted[among].sum())
        confidence, right = answers.confidence[linked], hits[linked, 0]
        gaps = np.bincount(np.minimum(confidence * 10, 9).astype(int), confidence - right)
        figures |= {"calibration_error": np.abs(gaps).sum() / len(right), "auc": roc_auc_score(right, confidence)}
    click.echo(f"{name:<48}" + "  ".join(f"{key} {value:.4f}" for key, value in figures.items()))


def as_trained(model: Model, task: Task, method: str = "default") -> Answers:
    links = model.link(task.posts, LinkOptions(method, top=5))
    return Answers(links.candidates, links.candidate_confidence[:, 0], links.place >= 0)


def answers_of(linker: Linker, examples: Examples) -> Answers:
    situation, lists = examples.situation, examples.lists()
    decision = decide(linker.tables, linker.weights, situation, examples.post_features, lists, top=5)
    least = np.where(np.isin(situation, (f.CHECKED_IN, f.TAGGED)), MIN_CONFIDENCE_TAGGED, MIN_CONFIDENCE_UNTAGGED)
    confidence = decision.confidence[:, 0]
    return Answers(lists.rows_at(decision.candidates), confidence, confidence >= least)


def folds_of(users: Sequence[str | None]) -> Array:
    return (hash_strings(users) >> np.uint64(20)) % FOLDS


def retrained(train_with: Callable[[Validation], Trained], task: Task, answers: Answers) -> Answers:
    """Overwrites each user's answers with those of a model whose validation was the other users' posts."""
    fold_of = folds_of(task.posts.user_ids)
    for fold in range(FOLDS):
        others, own = (task.rows(np.flatnonzero(chosen)) for chosen in (fold_of != fold, fold_of == fold))
        trained = train_with(Validation(others.posts, [label.poi_ids for label in others.labels]))
        for column, part in zip(answers, as_trained(Model(trained.arrays), own), strict=True):
            column[fold_of == fold] = part
    return answers


def cross_validated(linker: Linker, examples: Examples, users: Sequence[str | None]) -> Answers:
    """Each user's posts are answered by weights that were calibrated on other users' labels."""
    fold_of = folds_of(users)
    answers = answers_of(linker, examples)
    for fold in range(FOLDS):
        calibrated = replace(linker, weights=calibrate(linker, examples.where(fold_of != fold)))
        for column, part in zip(answers, answers_of(calibrated, examples.where(fold_of == fold)), strict=True):
            column[fold_of == fold] = part
    return answers


def without(kind: str, examples: Examples) -> Examples:
    place, post = (np.array([one.evidence != kind for one in group]) for group in (f.PLACE_FEATURES, f.POST_FEATURES))
    return examples._replace(features=examples.features * place, post_features=examples.post_features * post)


def ablations(trained: Trained, linker: Linker, examples: Examples) -> Iterator[tuple[str, Linker, Examples]]:
    for kind in KINDS:
        weights = linker.weights
        if trained.examples is not None:
            weights = fit_network(default_weights(), without(kind, trained.examples), trained.details["seed"])
        yield kind, replace(linker, weights=weights), without(kind, examples)


def posts_in(path: Path) -> PostBatch:
    return PostBatch.concat(list(read_posts([path], ReadOptions(), Tally())))


@click.command(help=__doc__)
@click.option("--pois", type=INPUT_FILE, required=True)
@click.option("--tips", type=INPUT_FILE)
@click.option("--checkins", type=INPUT_FILE, required=True, help="Training posts with poi_id.")
@click.option("--checkins-dev", type=INPUT_FILE, required=True, help="Later posts with poi_id.")
@click.option("--feed", type=INPUT_FILE, required=True, help="Training posts with no labels.")
@click.option("--feed-dev", type=INPUT_FILE, required=True, help="Later posts.")
@click.option("--labels", type=INPUT_FILE, required=True, help="Labels for some of --feed-dev.")
@click.option("--keep", type=click.Path(path_type=Path), help="Publish the four models under this directory.")
def main(
    pois: Path,
    tips: Path | None,
    checkins: Path,
    checkins_dev: Path,
    feed: Path,
    feed_dev: Path,
    labels: Path,
    keep: Path | None,
) -> None:
    catalogue = read_catalogue(pois, ReadOptions(), Tally())
    place_tips = read_tips(tips, catalogue, ReadOptions(), Tally()) if tips else None
    history, later, day, label_of = posts_in(checkins), posts_in(checkins_dev), posts_in(feed_dev), read_labels(labels)
    which_place = Task(later, [Label(frozenset([extra["poi_id"]]), True) for extra in later.extras])
    day = day.where(np.array([post_id in label_of for post_id in day.ids]))
    link_or_abstain = Task(day, [label_of[post_id] for post_id in day.ids])

    def model_of(name: str, trained: Trained) -> Model:
        if keep:
            publish(keep / name, trained.arrays, trained.details)
        return Model(trained.arrays)

    cold = model_of("catalogue", train(catalogue, PostBatch.concat([])))
    report("feed, catalogue alone", cold, link_or_abstain, as_trained(cold, link_or_abstain))

    train_on_feed = partial(train, catalogue, PostBatch.concat([posts_in(feed), history]), place_tips)
    on_feed = train_on_feed()
    feed_model = model_of("feed", on_feed)
    feed_examples = examples_of(feed_model.linker, day, link_or_abstain.right_rows(feed_model))
    report("feed, no validation", feed_model, link_or_abstain, as_trained(feed_model, link_or_abstain))
    answers = cross_validated(feed_model.linker, feed_examples, day.user_ids)
    report("feed, calibrated on other users", feed_model, link_or_abstain, answers)
    answers = retrained(train_on_feed, link_or_abstain, as_trained(feed_model, link_or_abstain))
    report("feed, other users as validation", feed_model, link_or_abstain, answers)

    on_checkins = train(catalogue, history, place_tips)
    model = model_of("checkins", on_checkins)
    report("check-ins, no validation", model, which_place, as_trained(model, which_place))
    report("check-ins, --method sbm", model, which_place, as_trained(model, which_place, "sbm"))
    first, second = map(which_place.rows, np.array_split(np.argsort(later.time_ms, kind="stable"), 2))
    validation = Validation(first.posts, [label.poi_ids for label in first.labels])
    validated = model_of("checkins-validated", train(catalogue, history, place_tips, validation))
    report("check-ins, second half, no validation", model, second, as_trained(model, second))
    report("check-ins, second half, first as validation", validated, second, as_trained(validated, second))

    for kind, linker, examples in ablations(on_feed, feed_model.linker, feed_examples):
        report(f"feed without {kind}", feed_model, link_or_abstain, cross_validated(linker, examples, day.user_ids))
    checkin_examples = examples_of(model.linker, later, which_place.right_rows(model))
    for kind, linker, examples in ablations(on_checkins, model.linker, checkin_examples):
        report(f"check-ins without {kind}", model, which_place, answers_of(linker, examples))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
