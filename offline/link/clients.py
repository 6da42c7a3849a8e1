"""How far from its place each posting app puts a post, and which exact coordinates mean something."""

import numpy as np

from offline.link.postings import key_set, list_of_each_entry, summed_postings
from offline.weak_labels import Labelled
from stream.arrays import Array
from stream.hashing import hash_strings
from stream.link.markers import CHECK_IN, NO_MARKER, SHARE
from stream.link.postings import Postings
from stream.link.reading import client_rows, pin_keys, posting_style
from stream.link.tables import DEFAULT_PIN_CLIENT, NAMED_CLIENTS, RINGS, RINGS_PER_E, Clients

_EDGES_M = np.expm1(np.arange(RINGS + 1) / RINGS_PER_E)
# Before any post is seen, by the style of post: shares and scales, in metres, of Cauchy distributions. A phone's fix
# is tens of metres out; a check-in or a share often carries the venue's own pin, perhaps from another catalogue.
_USUAL_OFFSETS = {
    NO_MARKER: ((1.0, 35.0),),
    CHECK_IN: ((0.5, 1.5), (0.5, 25.0)),
    SHARE: ((0.6, 12.0), (0.4, 50.0)),
    DEFAULT_PIN_CLIENT: ((1.0, 1000.0),),
}
_USUAL_TAGGING = {NO_MARKER: 0.1, CHECK_IN: 0.9, SHARE: 0.5, DEFAULT_PIN_CLIENT: 0.1}
_PRIOR_POSTS = 50
_LEAST_CLIENT_POSTS = 20
_ONLY_VISITS_SHARE = 0.98
_DEFAULT_PIN_POSTS = 25
_DEFAULT_PIN_SHARE = 0.1  # a pin with fewer of its posts than this about any one place says nothing of a place


def fit_clients(labelled: Labelled, distance_m: Array) -> Clients:
    """`distance_m` is from each post to its place. `pins` is left empty, for `pin_visits` to fill."""
    posts, related, style = labelled.posts, labelled.place >= 0, posting_style(labelled.marked)
    sources = hash_strings(posts.sources)
    named, uses = np.unique(sources[sources > 0], return_counts=True)
    common, unset = key_set(named[uses >= _LEAST_CLIENT_POSTS]), np.empty(0)
    clients = Clients(common, unset, unset, unset, unset, key_set(unset), _default_pins(labelled))
    client, count = client_rows(clients, sources, style), NAMED_CLIENTS + len(clients.sources.keys)

    def total(keep: Array) -> Array:
        return np.bincount(client[keep], minlength=count)

    usual = np.argmax([total(style == kind) for kind in (NO_MARKER, CHECK_IN, SHARE)], axis=0)
    usual[: len(_USUAL_OFFSETS)] = list(_USUAL_OFFSETS)
    shares = _PRIOR_POSTS * np.array([_ring_shares(_USUAL_OFFSETS[kind]) for kind in usual.tolist()])
    rings = np.minimum(np.log1p(distance_m[related]) * RINGS_PER_E, RINGS - 1).astype(int)
    np.add.at(shares, (client[related], rings), 1)
    shares /= shares.sum(axis=1, keepdims=True)

    tagging = np.array([_USUAL_TAGGING[kind] for kind in usual.tolist()])
    tagged = total(~labelled.given & (labelled.marked.style != NO_MARKER))
    learnt = (tagged + 5 * tagging) / (total(~labelled.given) + 5)
    only_visits = total(labelled.given) > np.maximum(_ONLY_VISITS_SHARE * total(client >= 0), _LEAST_CLIENT_POSTS)
    return clients._replace(
        density=(shares / np.diff(np.pi * _EDGES_M**2)).astype(np.float32),
        spread_m=np.array([np.interp(0.5, row, _EDGES_M[1:]) for row in shares.cumsum(axis=1)], np.float32),
        tagging=np.where(np.arange(count) > DEFAULT_PIN_CLIENT, learnt, tagging).astype(np.float32),
        only_visits=only_visits,
    )


def pin_visits(labelled: Labelled) -> Postings:
    """An app gives every post that tags a venue the same coordinates, even if the tag is then cut off."""
    pins = pin_keys(labelled.posts.lat, labelled.posts.lon)
    pin_of_post = np.unique(pins, return_inverse=True)[1]
    uses = np.bincount(pin_of_post, ~labelled.withheld)
    keep = (labelled.place >= 0) & ((labelled.marked.style != NO_MARKER) | (uses[pin_of_post] > 1))
    visits = summed_postings(pins[keep], labelled.place[keep], np.ones(keep.sum()))
    return visits._replace(values=np.log1p(np.minimum(visits.values, 10)))


def _ring_shares(mixture: tuple[tuple[float, float], ...]) -> Array:
    return -np.diff(sum(share * scale / np.hypot(scale, _EDGES_M) for share, scale in mixture))


def _default_pins(labelled: Labelled) -> Postings:
    pins = summed_postings(
        pin_keys(labelled.posts.lat, labelled.posts.lon), labelled.place, np.ones(len(labelled.place))
    )
    pin, posts = list_of_each_entry(pins), pins.values[:, 0]
    most = np.zeros(len(pins.keys), np.float32)
    np.maximum.at(most, pin, posts * (pins.rows >= 0))
    total = np.bincount(pin, posts, len(most))
    return key_set(pins.keys[(total >= _DEFAULT_PIN_POSTS) & (most < _DEFAULT_PIN_SHARE * total)])
