"""Who posts, when, from where and in what manner. The words come later."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from offline.simulator.ground import Neighbourhoods
from offline.simulator.language import KINDS
from offline.simulator.settings import CitySettings
from offline.simulator.venues import Venues
from stream.arrays import Array

DAY_MS = 86_400_000
_FAVOURITES = 4
_BOTS = 3


class Manner(IntEnum):
    CHATTER = 0
    AREA_SHARE = 1  # a photo tagged with a neighbourhood only
    ADVERT = 2  # a bot's, from a geocoder's default pin
    CHECK_IN = 3
    SHARE = 4  # a photo tagged with its venue
    CUT_SHARE = 5  # the same, with the tag cut off
    REMARK = 6  # about the venue, in the poster's own words


_MANNER_SHARES = [0.64, 0.03, 0.04, 0.08, 0.09, 0.05, 0.07]


@dataclass(frozen=True)
class Outings:
    """One row a post, in time order."""

    manner: Array
    user: Array
    time_ms: Array
    position: Array
    neighbourhood: Array
    venue: Array  # the one that the post is about, or -1
    nearby_venue: Array  # one that an advert may name


def plan_outings(settings: CitySettings, ground: Neighbourhoods, venues: Venues, rng: np.random.Generator) -> Outings:
    size = settings.posts
    manner = rng.choice(len(Manner), size, p=_MANNER_SHARES)
    activity = rng.lognormal(0, 1.2, settings.users)
    user = rng.choice(settings.users, size, p=activity / activity.sum())
    haunts = rng.choice(len(ground), (settings.users, 2), p=ground.weight)  # home, then work
    venue = _choose_venues(user, haunts, venues, rng)
    about_venue = manner >= Manner.CHECK_IN

    # Much chatter comes from inside a venue, so being close to one proves little.
    at_home = ~about_venue & (rng.random(size) < 0.6)
    homes = ground.scatter(rng, haunts[:, 0], widen=1.8)
    neighbourhood = np.where(at_home, haunts[user, 0], venues.neighbourhood[venue])
    position = np.where(at_home[:, None], homes[user], venues.position[venue])
    position += rng.normal(size=(size, 2)) * _noise_m(manner, venues.kind[venue], rng)[:, None]

    on_area_pin = (manner == Manner.AREA_SHARE) & (rng.random(size) < 0.6)
    position[on_area_pin] = ground.centre[neighbourhood[on_area_pin]]
    adverts = np.flatnonzero(manner == Manner.ADVERT)
    user[adverts] = settings.users + rng.integers(_BOTS, size=len(adverts))
    position[adverts], neighbourhood[adverts] = ground.centre[0], 0

    peak_hours = np.array([kind.peak_hour for kind in KINDS])[venues.kind[venue]]
    hour = np.where(about_venue, rng.normal(peak_hours, 2.5), rng.normal(17, 5.5, size)) % 24
    span_ms = max(1, round(settings.days * DAY_MS))
    elapsed_ms = (rng.integers(-(-span_ms // DAY_MS), size=size) * DAY_MS + (hour * 3600).astype(int) * 1000) % span_ms
    order = np.argsort(elapsed_ms, kind="stable")
    columns = manner, user, settings.start_ms + elapsed_ms, position, neighbourhood, np.where(about_venue, venue, -1)
    return Outings(*(column[order] for column in (*columns, venue)))


def _choose_venues(user: Array, haunts: Array, venues: Venues, rng: np.random.Generator) -> Array:
    """A favourite, somewhere near home or work, or anywhere at all; always in proportion to appeal."""
    by_area = np.argsort(venues.neighbourhood, kind="stable")
    cumulative = np.r_[0, np.cumsum(venues.appeal[by_area])]

    def between(low: Array | float, high: Array | float, shape: tuple[int, ...]) -> Array:
        found = np.searchsorted(cumulative, low + rng.random(shape) * (high - low), side="right") - 1
        return by_area[np.minimum(found, len(by_area) - 1)]

    def within(areas: Array) -> Array:
        edges = cumulative[np.searchsorted(venues.neighbourhood[by_area], np.arange(haunts.max() + 2))]
        return between(edges[areas], edges[areas + 1], areas.shape)

    favourites = within(haunts[:, np.arange(_FAVOURITES) % 2])
    chance = rng.random(len(user))
    return np.select(
        [chance < 0.3, chance < 0.65],
        [favourites[user, rng.integers(_FAVOURITES, size=len(user))], within(haunts[user, (chance < 0.5).astype(int)])],
        between(0.0, cumulative[-1], user.shape),
    )


def _noise_m(manner: Array, kind: Array, rng: np.random.Generator) -> Array:
    """Check-ins carry the venue's pin and shares often do; a phone's own fix has a heavy tail."""
    fix = np.hypot(rng.lognormal(np.log(36), 0.8, len(manner)), np.array([k.radius_m for k in KINDS])[kind] / 2)
    shared = (manner == Manner.SHARE) | (manner == Manner.CUT_SHARE)
    on_pin = (manner == Manner.CHECK_IN) | (shared & (rng.random(len(manner)) < 0.5))
    return np.where(on_pin, np.where(shared, 4, 0.4), fix)
