"""The words of the simulated city: a little English, and a long tail of invented ones."""

from itertools import accumulate
from random import Random
from typing import NamedTuple


class Kind(NamedTuple):
    """A category of place."""

    name: str
    share: float
    peak_hour: float
    radius_m: float
    draw: float  # how much more popular than usual
    endings: list[str]
    words: list[str]


def _kind(name: str, share: float, peak_hour: float, radius_m: float, draw: float, endings: str, words: str) -> Kind:
    return Kind(name, share, peak_hour, radius_m, draw, endings.split(","), words.split())


KINDS = [
    _kind("Coffee Shop", 12, 9, 0, 1, "Coffee,Cafe,Roasters", "coffee latte espresso croissant cortado mocha"),
    _kind("Restaurant", 20, 19, 0, 1, "Kitchen,Bistro,Grill,Table", "dinner dessert steak menu brunch risotto wine"),
    _kind("Pizzeria", 6, 19, 0, 1, "Pizza,Pizzeria", "pizza slice crust margherita pepperoni calzone"),
    _kind("Noodle Bar", 4, 13, 0, 1, "Ramen,Noodles", "ramen noodles broth dumplings udon lunch"),
    _kind("Bakery", 4, 8, 0, 1, "Bakery,Patisserie", "bread cake pastry sourdough cookies breakfast"),
    _kind("Bar", 12, 22, 0, 1.2, "Tavern,Bar,Taproom,Arms", "beer cocktails pint drinks whisky quiz"),
    _kind("Gym", 4, 7, 0, 1.5, "Fitness,Gym,Yoga", "workout cardio squats spinning training yoga"),
    _kind("Shop", 16, 15, 0, 0.4, "Market,Books,Outfitters,Supply", "shopping sale jacket shoes gifts bargains"),
    _kind("Office", 13, 10, 0, 0.3, "Labs,Partners,Group,Studio", "meeting desk workshop team interview launch"),
    _kind("Hotel", 3, 21, 0, 1, "Hotel,Inn", "room lobby suite view pool rooftop"),
    _kind("Music Venue", 1.5, 21, 0, 3, "Hall,Ballroom,Club", "concert band encore stage setlist gig"),
    _kind("Museum", 1, 14, 40, 5, "Museum,Gallery", "art exhibition paintings sculpture collection"),
    _kind("Station", 1, 8, 60, 5, "Station,Terminal", "train commute platform express concourse"),
    _kind("Park", 1, 15, 220, 8, "Park,Gardens,Common", "picnic sunset trees walk blossom pond"),
    _kind("Stadium", 0.12, 19, 150, 40, "Stadium,Arena", "match goal fans kickoff derby seats"),
]

CLIENTS = ["Twitter for iPhone", "Twitter for Android", "Twitter for iPad"]
JOBS = ["Barista", "Nurse", "Data Analyst", "Line Cook", "Sales Associate", "Driver", "Shift Manager"]
REMARKS = [
    "Love the {} here", "Best {} in town", "Here for the {}", "Nothing beats the {}", "Back again for the {}",
    "Worth the wait for the {}", "Finally trying the {} 😍", "Came for the {}, staying all day", "Amazing {} today",
    "Can't stop thinking about the {}", "First time here, great {}", "You have to see the {} 🙌",
]  # fmt: skip
ASIDES = ["With the crew", "Made it", "So good", "My happy place", "Long overdue", "Treating myself", "❤", "Again"]
MUSINGS = [
    "I really need {} right now", "Why is everyone talking about {} today", "Too tired for {} tonight 😭",
    "Anyone else miss {}?", "Can't believe it's nearly time for {}", "Not sure how I feel about {} lol",
    "All I want is {} and a nap", "So done with {} this week", "Tomorrow is all about {}",
]  # fmt: skip
TOPICS = ["sleep", "work", "the rain", "school", "a holiday", "that movie", "the news", "my phone", "the weekend"]
_CHATTER = """
    i the to you a my and is it so me this that in of for just be on not lol like have with at all was but when what
    can't really today now know people get want need why time love good going never day still think one life back
    right someone night tired feel home much happy tomorrow work always sleep miss hate please wait new friends
    phone weather rain cold weekend school tonight morning better game watch song movie mom funny honestly 😂 😭 ❤ 🙄
"""
_CITY_TAGS = """
    tbt love weekend citylife photooftheday friends sunset food mood music summer selfie news art fitness rain traffic
    goodmorning happy style nofilter election football coffee grateful monday friday spring birthday streetstyle
"""
_THEMES = """
    streetart,vinyl,craftbeer,thrifted,indie startups,fintech,networking,markets,commute
    campus,finals,studybreak,freshers,library family,playground,schoolrun,farmersmarket,dogwalk
    sightseeing,skyline,travel,oldtown,architecture nightout,dj,cocktails,afterparty,livemusic
"""
THEMES = [theme.split(",") for theme in _THEMES.split()]
_NAME_WORDS = """
    Amber Anchor Apple Ash Badger Beacon Birch Blue Bramble Brass Cedar Clover Copper Coral Crown Elm Ember Falcon Fern
    Fig Forge Fox Garnet Golden Granite Harbour Hazel Heron Honey Iron Ivy Juniper Lantern Lark Laurel Linden Maple
    Meadow Mill Moss North Oak Olive Orchard Otter Pearl Pepper Pine Plum Raven Robin Rose Rowan Saffron Sage Silver
    Sparrow Stone Thistle Velvet Violet Walnut Willow Wren
"""
NAME_WORDS = _NAME_WORDS.split()
AREA_ENDINGS = [" Hill", " Quay", " Heights", " Bank", " Quarter", " Cross", " Fields", "gate", "side", "ford", "wick"]
_ONSETS = "b,br,c,ch,d,f,g,gr,h,j,k,l,m,n,p,r,s,sh,st,t,tr,v,w,z".split(",")  # noqa: SIM905
_SYLLABLES = [onset + rest for onset in _ONSETS for rest in ("a", "e", "i", "o", "u", "an", "el", "in", "or", "ar")]


def invent(random: Random, syllables: int = 2) -> str:
    return "".join(random.choices(_SYLLABLES, k=syllables))


def run_together(name: str) -> str:
    """As in a hashtag or a handle."""
    return name.replace(" ", "").replace("'", "")


def venue_word(random: Random) -> str:
    """The distinctive part of a venue's name. Some are ordinary words that other venues share."""
    chance = random.random()
    if chance < 0.45:
        return " ".join(random.sample(NAME_WORDS, 2 if chance < 0.35 else 1))
    return invent(random).title() + ("'s" if chance > 0.85 else "")


class Lexicon:
    """Words drawn by Zipf's law: the given ones are the commonest, and invented ones make up the rest."""

    def __init__(self, random: Random, common: str, size: int) -> None:
        self._random = random
        self._words = common.split()
        self._words += [invent(random, 2 + rank % 2) for rank in range(size - len(self._words))]
        self._cumulative = list(accumulate(1 / (rank + 3) ** 1.15 for rank in range(size)))

    def draw(self, count: int) -> list[str]:
        return self._random.choices(self._words, cum_weights=self._cumulative, k=count)


def chatter_words(random: Random) -> Lexicon:
    return Lexicon(random, _CHATTER, 20_000)


def city_hashtags(random: Random) -> Lexicon:
    return Lexicon(random, _CITY_TAGS, 5000)
