"""Labels that cost nothing: a check-in or a tagged share says which place it is about."""

from dataclasses import dataclass, replace

import numpy as np

from offline.sbm.corpus import Corpus
from stream.arrays import Array
from stream.hashing import hash_strings
from stream.link import features as f
from stream.link.linker import Linker, slices_of
from stream.link.markers import NO_MARKER, Marked, read_markers
from stream.places.catalogue import Catalogue
from stream.posts.batch import PostBatch

_LEAST_CONFIDENCE = 0.7
_LEAST_TAG_MATCH = 0.3


@dataclass(frozen=True)
class Labelled:
    """Training posts. Those with no marker and no `poi_id` are only unlabelled, but the sBM takes them as unrelated."""

    posts: PostBatch
    marked: Marked
    place: Array  # int32: a catalogue row, or -1
    given: Array  # bool: the row came with a `poi_id`

    @property
    def usable(self) -> Array:
        """All but the posts that name a place which could not be found."""
        return (self.place >= 0) | (~self.given & (self.marked.style == NO_MARKER))

    @property
    def withheld(self) -> Array:
        """The posts of which nothing may be learnt: their place is given, and is none that we know."""
        return self.given & (self.place < 0)

    def withholding(self, rows: Array) -> "Labelled":
        place, given = self.place.copy(), self.given.copy()
        place[rows], given[rows] = -1, True
        return replace(self, place=place, given=given)

    def corpus(self) -> Corpus:
        """The usable posts, without their markers, which would give the label away.

        No token is copied: those of any other post stay, uncounted, at the end of the post before.
        """
        usable, posts, tokens = self.usable, self.posts, self.marked.tokens
        counted = self.marked.in_body & np.repeat(usable, np.diff(tokens.starts))
        of_posts = (column[usable] for column in (hash_strings(posts.user_ids), posts.lat, posts.lon, self.place))
        return Corpus(tokens._replace(starts=tokens.starts[np.append(usable, True)]), counted, *of_posts)


def label_posts(linker: Linker, catalogue: Catalogue, posts: PostBatch, marked: Marked | None = None) -> Labelled:
    """A `poi_id` is taken as given. Otherwise a marker's venue is looked for among the places nearby."""
    marked = marked or read_markers(posts.texts, posts.place_names)
    given = np.array(["poi_id" in extra for extra in posts.extras], bool)
    place = np.full(len(posts), -1, np.int32)
    place[given] = [catalogue.row_of.get(extra["poi_id"], -1) for extra in posts.extras if "poi_id" in extra]

    rows = np.flatnonzero(~given & (marked.style != NO_MARKER))
    tagged = posts.take(rows)
    for part in slices_of(tagged):
        case = linker.examine(tagged, part)
        decision = linker.decide(case)
        sure = (decision.confidence[:, 0] >= _LEAST_CONFIDENCE) & (decision.inputs[:, f.TAG_IS_NAME] > _LEAST_TAG_MATCH)
        place[rows[part]] = np.where(sure, case.lists.rows_at(decision.candidates[:, 0]), -1)
    return Labelled(posts, marked, place, given)
