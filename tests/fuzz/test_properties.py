"""Seeded damage to sound inputs. `FUZZ_ROUNDS=100` runs a hundred times as much."""

import os
import random

import orjson
import pytest

from tests.fuzz.targets import TARGETS

ROUNDS = 25 * int(os.environ.get("FUZZ_ROUNDS", "1"))
SCRAPS = [
    b'"',
    b",",
    b"\n",
    b"\r",
    b"{",
    b"[",
    b"]",
    b"}",
    b"\\ud83d",
    b"\xff",
    b"\0",
    b"NaN",
    b"-",
    b"9" * 30,
    b"e999",
]
ODD_VALUES = [
    None, True, 0, -1, 2**63, 1e308, 0.5, "", " ", "nan", "inf", "5.9E+17", "1/2/2015",
    "0001-01-01T00:00+09:00", "&amp;lt;", {"id": []}, {"primary": {}},
    "POINT EMPTY", "{", [], [[]], [1], [1, 2, 3], [None, None], [[[1e308, -1e308]]], ["a"], {},
    {"type": "Point", "coordinates": [1]}, {"type": "Polygon", "coordinates": [[[0, 0]]]}, {"lat": [], "lon": 1},
]  # fmt: skip
ODD_KEYS = [
    "type",
    "data",
    "extra",
    "geometry",
    "location",
    "features",
    "lat",
    "id",
    "ID",
    "poi_id",
    "text",
    "tags",
    "",
]


def damage_bytes(data, rng):
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(data) + 1)
        data = data[:at] + rng.choice([b"", *SCRAPS]) + data[at + rng.choice([0, 0, 1, 9, len(data)]) :]
    return data


def damage_value(value, rng):
    """Put an odd value somewhere inside."""
    if isinstance(value, list) and value and rng.random() < 0.8:
        at = rng.randrange(len(value))
        return [*value[:at], damage_value(value[at], rng), *value[at + 1 :]]
    if isinstance(value, dict) and rng.random() < 0.9:
        key = rng.choice([*list(value)[:14], rng.choice(ODD_KEYS)])
        return value | {key: damage_value(value.get(key), rng)}
    return rng.choice(ODD_VALUES)


def damage_json(data, rng):
    for texts in ([data], data.splitlines()):
        try:
            values = list(map(orjson.loads, texts))
        except orjson.JSONDecodeError:
            continue
        return b"\n".join(orjson.dumps(damage_value(damage_value(value, rng), rng)) for value in values)
    return damage_bytes(data, rng)


@pytest.mark.parametrize("damage", [damage_bytes, damage_json])
@pytest.mark.parametrize("name", TARGETS)
def test_damaged_input_is_decoded_or_refused_cleanly(name, damage, tmp_path):
    target, seeds = TARGETS[name]
    rng = random.Random(name)
    for seed in seeds():
        for _ in range(ROUNDS):
            data = damage(seed, rng)
            try:
                target(data, tmp_path / "input")
            except Exception as error:
                error.add_note(f"input: {data!r}")
                raise
