"""The quick way with flat JSON posts: those of a feed share their keys, so they decode straight into columns."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import chain, compress
from typing import Annotated, Any, NamedTuple

import msgspec

from stream.files.fields import Fields, Table
from stream.files.options import MAX_RECORD_BYTES

_SAMPLES = 8
_MOST_KEYS = 64
_LONGEST_SAMPLE = 2000  # bytes; a longer record is most likely a tweet
_NEEDED = ("text", "lat", "lon")
_OFTEN_LEFT_OUT = ("user_id", "source", "place_name", "extent_m")
_SPECIAL_KEYS = {"type", "extra"}  # these can make a record a GeoJSON feature, or our own output

_Scalar: Any = str | Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)] | float | bool | None
_decode_sample = msgspec.json.Decoder(dict[str, _Scalar]).decode
_MISFIT = (ValueError, TypeError, msgspec.MsgspecError)


class _Layout(NamedTuple):
    keys: tuple[str, ...]
    decode: Callable[[bytes], msgspec.Struct]


def table_of_alike(values: Sequence[Any], origins: Sequence[int], fields: Fields) -> tuple[Table | None, list[int]]:
    """A table of the records that are like the first few, and the indexes of the others.

    A record reads the same in this table as it would alone.
    """
    layout = _layout_among(values[:_SAMPLES], fields)
    if layout is None or max(map(len, filter(None, values))) > MAX_RECORD_BYTES:
        return None, list(range(len(values)))
    rows: list[tuple[Any, ...]] = []
    decoded, misfits = map(msgspec.structs.astuple, map(layout.decode, values)), list[int]()
    while len(rows) + len(misfits) < len(values):
        try:
            rows.extend(decoded)
        except _MISFIT:
            misfits.append(len(rows) + len(misfits))
    if misfits:
        fits = [True] * len(values)
        for index in misfits:
            fits[index] = False
        origins = list(compress(origins, fits))
    cells, width = list(chain.from_iterable(rows)), len(layout.keys)
    columns = {key: cells[at::width] for at, key in enumerate(layout.keys)}
    for key in _OFTEN_LEFT_OUT:
        if rows and key in columns and columns[key][0] is None and columns[key].count(None) == len(rows):
            del columns[key]
    return Table(tuple(columns), list(columns.values()), origins) if rows else None, misfits


def _layout_among(samples: Sequence[Any], fields: Fields) -> _Layout | None:
    keys: tuple[str, ...] = ()
    for value in samples:
        try:
            if len(value) <= _LONGEST_SAMPLE:
                keys = max(keys, tuple(_decode_sample(value)), key=len)
        except _MISFIT:
            continue
    return _layout(keys, fields) if len(keys) <= _MOST_KEYS else None


@lru_cache(maxsize=64)
def _layout(keys: tuple[str, ...], fields: Fields) -> _Layout | None:
    own = _roles(keys, fields)
    usable = all(key.isprintable() and '"' not in key and "\\" not in key for key in keys)  # as msgspec asks
    if not usable or not _SPECIAL_KEYS.isdisjoint(keys) or not set(_NEEDED) <= set(own.values()):
        return None
    absent = [name for name in _OFTEN_LEFT_OUT if name not in own.values() and name not in keys]
    wider = keys if fields.unmatched else (*keys, *absent)  # a made-up key must not pass for a missing --column
    roles = _roles(wider, fields)
    # Where keys compete for a field, as `id` and `id_str` do, leaving one out would change what another means.
    if all(_roles((key,), fields)[key] == role for key, role in roles.items()):
        keys, required = wider, {key for key, role in roles.items() if role in _NEEDED}
    else:
        required = set(keys)
    struct = msgspec.defstruct(
        "Flat",
        [
            (f"field_{at}", _Scalar, msgspec.field(name=key, default=msgspec.NODEFAULT if key in required else None))
            for at, key in enumerate(keys)
        ],
        kw_only=True,
        forbid_unknown_fields=True,
        gc=False,
    )
    return _Layout(keys, msgspec.json.Decoder(struct).decode)


def _roles(keys: tuple[str, ...], fields: Fields) -> dict[str, str | None]:
    """The field that each key holds, if any."""
    return dict.fromkeys(keys) | {keys[at]: name for name, at in fields.find(keys).items()}
