"""A hamlet small enough to reason about, for tests of the sBM."""

import numpy as np

from offline.sbm.corpus import Corpus
from stream.hashing import hash_strings
from stream.places.catalogue import Catalogue, Place
from stream.posts.tokens import tokenize
from stream.sbm.predict import predict

MENUS = {
    "Luigi": "pizza crust oven",
    "Beanery": "latte espresso roast",
    "Iron": "squat bench sweat",
    "Rex": "film popcorn",
}
CHATTER = ["the", "so", "today", "really", "ugh", "homework", "traffic", "tired"]


def wrap(lon):
    return (np.asarray(lon) + 180) % 360 - 180


def corpus_of(texts, users, lat, lon, place):
    tokens = tokenize(texts)
    counted = np.ones(len(tokens.hashes), bool)
    return Corpus(tokens, counted, hash_strings(users), np.array(lat, float), wrap(lon), np.array(place, np.int32))


def hamlet(lat=48.0, lon=11.0, related=400, unrelated=400):
    """Four places 20 m apart, in a row that `lon` cuts in two, and chatter from the homes around them."""
    rng = np.random.default_rng(1)
    lons = wrap(lon + (np.arange(4) - 1.5) * 0.00027)
    catalogue = Catalogue.of(Place(name, name, lat, at) for name, at in zip(MENUS, lons, strict=True))
    place = np.concatenate((rng.integers(4, size=related), np.full(unrelated, -1)))
    menus = [menu.split() for menu in MENUS.values()] + [CHATTER]
    texts = [" ".join([*rng.choice(menus[row], 2), *rng.choice(CHATTER[:4], 2)]) for row in place]
    noise = rng.normal(size=(2, len(place))) * np.where(place >= 0, 0.0002, 0.01)
    users = [f"u{user}" for user in rng.integers(20, size=len(place))]
    return catalogue, corpus_of(texts, users, lat + noise[0], lons[place] + noise[1], place)


def ask(sbm, text, lat=48.0, lon=11.0, user=None, candidates=None, top=4):
    """The prediction for one post, by default among all the places."""
    rows = np.array(range(sbm.place_count) if candidates is None else candidates, np.int32)
    tokens, users = tokenize([text]), sbm.user_rows(hash_strings([user]))
    where = np.array([lat]), wrap([lon])
    found = predict(sbm, tokens.starts, sbm.word_ids(tokens.hashes), users, *where, np.array([0, len(rows)]), rows, top)
    return type(found)(*(column[0] for column in found))
