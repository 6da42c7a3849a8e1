"""The posts and model that the benchmarks run on: a simulated city, or the user's own files."""

from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import click
import numpy as np
import orjson

from offline.simulator import CitySettings, simulate
from offline.train import train
from stream.files.options import ReadOptions
from stream.link.store import publish
from stream.posts.batch import PostBatch
from stream.posts.flat import flat_records
from stream.posts.read import read_posts
from stream.tally import Tally

_TRAINING_POSTS = 100_000
_SPAN_MS = 12 * 3_600_000
_FLAT_BYTES = 600


def workload_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the arguments of `load`."""
    command = click.option("--posts", "most", default=200_000, show_default=True, help="At most this many.")(command)
    command = click.option("--model", "model_dir", type=click.Path(path_type=Path), help="Needed with FILES.")(command)
    return click.argument("files", nargs=-1, type=click.Path(exists=True, path_type=Path))(command)


def load(scratch: Path, files: tuple[Path, ...], model_dir: Path | None, most: int) -> tuple[Path, PostBatch]:
    """Posts in a fixed random order, with their times spread over half a day so that all share one window."""
    if bool(files) != bool(model_dir):
        raise click.UsageError("give both FILES and --model, or neither")
    if model_dir:
        posts = PostBatch.concat(list(read_posts(files, ReadOptions(), Tally())))
    else:
        city = simulate(CitySettings(places=78_000, users=20_000, posts=_TRAINING_POSTS + most))
        is_history = np.arange(len(city.posts)) < _TRAINING_POSTS
        trained = train(city.catalogue, city.posts.where(is_history), city.tips)
        model_dir, posts = scratch / "model", city.posts.where(~is_history)
        publish(model_dir, trained.arrays, trained.details)
    posts = posts.take(np.random.default_rng(0).permutation(len(posts))[:most])
    time_ms = CitySettings.start_ms + np.arange(len(posts)) * _SPAN_MS // len(posts) // 1000 * 1000
    return model_dir.absolute(), replace(posts, time_ms=time_ms, extras=[{}] * len(posts))


def as_flat(posts: PostBatch) -> list[bytes]:
    """Flat records of 600 bytes, made up to that size by a further field, which is carried to the output."""
    records = [record | {"lang": "en", "bio": ""} for record in flat_records(posts)]
    return [orjson.dumps(record | {"bio": "x" * (_FLAT_BYTES - len(orjson.dumps(record)))}) for record in records]


def as_tweets(posts: PostBatch) -> list[bytes]:
    """API v1.1 tweets of about 3 KB."""
    return [orjson.dumps(_tweet(*post)) for post in zip(flat_records(posts), posts.time_ms.tolist(), strict=True)]


SHAPES = {"flat": as_flat, "v1.1": as_tweets}


def _tweet(post: dict[str, Any], time_ms: int) -> dict[str, Any]:
    lat, lon, user = post["lat"], post["lon"], post["user_id"]
    created = datetime.fromtimestamp(time_ms / 1000, UTC).strftime("%a %b %d %H:%M:%S +0000 %Y")
    link = f"https://pictures.example/profile_images/1234567890123456/{user}_normal.jpg"
    corners = [[lon + east, lat + north] for east, north in ((-0.1, -0.1), (-0.1, 0.1), (0.1, 0.1), (0.1, -0.1))]
    coloured = "background", "link", "sidebar_border", "sidebar_fill", "text"
    client = f'<a href="https://client.example/" rel="nofollow">{post["source"]}</a>' if "source" in post else None
    profile = {
        **{"id": 123456789, "id_str": user, "name": f"Name of {user}", "screen_name": user, "created_at": created},
        **{"location": "Somewhere", "url": link, "description": "Words about the account. " * 5, "lang": "en"},
        **{f"{name}_count": 1234 for name in ("followers", "friends", "listed", "favourites", "statuses")},
        **{f"profile_{part}_color": "C0DEED" for part in coloured},
        **{f"profile_{part}_url{tls}": link for part in ("image", "background_image") for tls in ("", "_https")},
        **dict.fromkeys(("protected", "verified", "geo_enabled", "is_translator", "default_profile"), False),
        **dict.fromkeys(("utc_offset", "time_zone", "following", "follow_request_sent", "notifications")),
    }  # fmt: skip
    return {
        **{"created_at": created, "id": 1, "id_str": post["id"], "text": post["text"], "truncated": False},
        "source": client,
        **{f"in_reply_to_{name}": None for name in ("status_id", "status_id_str", "user_id", "user_id_str")},
        "user": profile,
        "geo": {"type": "Point", "coordinates": [lat, lon]},
        "coordinates": {"type": "Point", "coordinates": [lon, lat]},
        "place": {
            **{"id": "01a9a39529b27f36", "url": link, "place_type": "city", "name": "Town", "full_name": "Town, Land"},
            "bounding_box": {"type": "Polygon", "coordinates": [corners]},
        },
        **{f"{name}_count": 0 for name in ("quote", "reply", "retweet", "favorite")},
        "entities": {
            "hashtags": [{"text": word[1:], "indices": [0, 9]} for word in post["text"].split() if word[0] == "#"],
            "urls": [{"url": link, "expanded_url": link, "display_url": link, "indices": [10, 33]}],
            **{"user_mentions": [], "symbols": []},
        },
        **{"favorited": False, "retweeted": False, "filter_level": "low", "lang": "en", "timestamp_ms": str(time_ms)},
    }  # fmt: skip
