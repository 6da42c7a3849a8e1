import numpy as np
import pytest

from stream.posts.tokens import HANDLE, HASHTAG, WORD, tokenize


def words(text):
    tokens = tokenize([text])
    return tokens.words(np.arange(len(tokens.hashes)))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Joe's Pizza, 7th Ave.", ["joes", "pizza", "7th", "ave"]),
        ("see https://t.co/a_b?c=1 now", ["see", "now"]),
        ("看https://t.co/abc天气", ["看", "天气"]),
        ("yum🍕🍕", ["yum", "🍕", "🍕"]),
        ("東京タワー", ["東京", "京タ", "タワ", "ワー"]),
        ("iPhone手机", ["iphone", "手机"]),
        ("ส้มตำ", ["ส้", "้ม", "มต", "ตํ", "ํา"]),
        ("서울 타워", ["서울", "타워"]),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        ("", []),
        (" …!? # @ \x00", []),
    ],
)
def test_words(text, expected):
    assert words(text) == expected


@pytest.mark.parametrize(
    ("written", "typed"),
    [
        ("Crème BRÛLÉE", "creme brulee"),
        ("Cafe\u0301", "Café"),
        ("Straße Łódź Søren İstanbul", "strasse lodz soren istanbul"),
        ("Ёлка", "елка"),
        ("مَطْعَم الأندلـــس", "مطعم الاندلس"),
        ("ＴＯＫＹＯ ﾀﾜｰ", "tokyo タワー"),
        ("👍🏽", "👍"),
        ("#burger @Burger", "burger burger"),
    ],
)
def test_spellings_of_one_word_share_a_hash(written, typed):
    first, second = tokenize([written]), tokenize([typed])
    assert first.hashes.tolist() == second.hashes.tolist() != []


def test_kinds_and_offsets():
    texts = ["🍕 #New_York @joe_s me@example ＃東京", "", "a_b"]
    tokens = tokenize(texts)
    assert tokens.starts.tolist() == [0, 6, 6, 8]
    assert tokens.kinds[:6].tolist() == [WORD, HASHTAG, HANDLE, WORD, WORD, HASHTAG]
    spans = [texts[0][begin:end] for begin, end in zip(tokens.begin[:6], tokens.end[:6], strict=True)]
    assert spans == ["🍕", "New_York", "joe_s", "me", "example", "東京"]


def test_neighbours_in_a_batch_do_not_run_together():
    texts = ["ends with #", "word", "http", "://x", "東", "京"]
    together = tokenize(texts)
    assert together.hashes.tolist() == [value for text in texts for value in tokenize([text]).hashes.tolist()]
    assert set(together.kinds.tolist()) == {WORD}
