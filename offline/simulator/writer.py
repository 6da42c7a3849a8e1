"""The text of simulated posts and tips."""

from random import Random

from offline.simulator import language
from offline.simulator.ground import Neighbourhoods
from offline.simulator.language import CLIENTS, JOBS, KINDS, chatter_words, city_hashtags, invent, run_together
from offline.simulator.outings import DAY_MS, Manner
from offline.simulator.venues import Venues

_EVENT_MS = DAY_MS // 4
_SOURCES = {
    Manner.AREA_SHARE: "Instagram",
    Manner.ADVERT: "JobFeed",
    Manner.CHECK_IN: "Foursquare",
    Manner.SHARE: "Instagram",
    Manner.CUT_SHARE: "Instagram",
}


def source_of(manner: Manner, user: int) -> str:
    return _SOURCES.get(manner) or CLIENTS[user % len(CLIENTS)]


class Writer:
    def __init__(self, ground: Neighbourhoods, venues: Venues, random: Random) -> None:
        self._ground, self._venues, self._random = ground, venues, random
        self._kinds = [KINDS[kind] for kind in venues.kind.tolist()]
        self._words, self._city_tags = chatter_words(random), city_hashtags(random)
        self._events = [word + ending for ending in ("Fest", "Parade", "Fair") for word in language.NAME_WORDS]

    def tip(self, venue: int) -> str:
        return self._remark(venue, 0.9)

    def post(self, manner: Manner, venue: int, nearby_venue: int, area: int, time_ms: int) -> str:
        random, area_name = self._random, self._ground.names[area]
        if manner == Manner.ADVERT:
            employer = self._venues.names[nearby_venue]
            return f"We're #hiring! {random.choice(JOBS)} at {employer} in {area_name} {self._link()} #job #jobs"
        tags = self._hashtags(venue, area, time_ms, 0.22 if manner == Manner.CHATTER else 0.55)
        if manner == Manner.CHATTER:
            return self._chatter() + tags + (f" {self._link()}" if random.random() < 0.12 else "")
        if manner == Manner.AREA_SHARE:
            ending = f" @ {area_name}" if random.random() < 0.6 else "…"
            return f"{self._chatter()}{tags}{ending} {self._link()}"

        name = self._venues.names[venue]
        if manner == Manner.CHECK_IN:
            if random.random() < 0.5:
                return f"I'm at {name} in {area_name} {self._link()}"
            return f"{self._remark(venue, 0.6)}{tags} (@ {name} in {area_name}) {self._link()}"
        if manner == Manner.SHARE:
            shown = name if random.random() < 0.85 else name.split()[0] + "…"
            return f"{self._remark(venue, 0.6)}{tags} @ {shown} {self._link()}"
        if manner == Manner.CUT_SHARE:
            return f"{self._remark(venue, 0.8)}{self._mention(venue, 0.4)}{tags}… {self._link()}"
        return self._remark(venue, 1) + self._mention(venue, 0.7) + tags

    def _chatter(self) -> str:
        random = self._random
        reply = f"@{invent(random, 3)} " if random.random() < 0.25 else ""
        if random.random() < 0.5:
            return reply + " ".join(self._words.draw(4 + int(random.random() * 16))).capitalize()
        # People talk of pizza and trains wherever they are.
        topics = random.choice(KINDS).words if random.random() < 0.25 else language.TOPICS
        return reply + random.choice(language.MUSINGS).format(random.choice(topics))

    def _remark(self, venue: int, on_topic: float) -> str:
        random = self._random
        if random.random() < on_topic:
            speciality = f"{self._venues.specialities[venue]} " if random.random() < 0.25 else ""
            text = random.choice(language.REMARKS).format(speciality + random.choice(self._kinds[venue].words))
        else:
            text = random.choice(language.ASIDES)
        return text if random.random() < 0.75 else f"{text}, {' '.join(self._words.draw(random.randint(2, 7)))}"

    def _mention(self, venue: int, share: float) -> str:
        name, chance = self._venues.names[venue], self._random.random() / share
        if chance > 1:
            return ""
        if chance < 0.3:
            return " #" + run_together(name)
        if chance < 0.6 and (handle := self._venues.handle(venue)):
            return " @" + handle
        return f" at {name}" if chance < 0.85 else f" at {name.split()[0].lower()}"

    def _hashtags(self, venue: int, area: int, time_ms: int, share: float) -> str:
        random, tags = self._random, ""
        while random.random() < (0.5 if tags else share):
            tags += " #" + self._hashtag(venue, area, time_ms // _EVENT_MS)
        return tags

    def _hashtag(self, venue: int, area: int, period: int) -> str:
        chance = self._random.random()
        if chance < 0.15:
            return run_together(self._ground.names[area])
        if chance < 0.45:
            return self._random.choice(self._ground.themes[area])
        if chance < 0.6 and (area + period) % 7 == 0:  # for a few hours, an event takes over a neighbourhood
            return self._events[(area * 31 + period) % len(self._events)]
        if chance < 0.7 and venue >= 0:
            return self._random.choice(self._kinds[venue].words[:5])
        return self._city_tags.draw(1)[0]

    def _link(self) -> str:
        return f"https://t.example/{self._random.getrandbits(32):08x}"
