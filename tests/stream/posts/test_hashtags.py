import random

import pytest

from stream.posts.hashtags import extract_hashtags


@pytest.mark.parametrize(
    ("text", "tags"),
    [
        ("#Pier17 at dusk, #PIER17! (#ferry_ride)", "pier17 ferry_ride"),
        ("table #12, #_9 and #٣٤ but #4th", "4th"),
        ("C# in a&#39;b or in#side", ""),
        ("#one#two #three", "three"),
        ("#Straße #crème #cre\u0300me", "strasse crème"),
        ("#Москва #القاهرة #กรุงเทพ #नईदिल्ली #서울 #תל־אביב", "москва القاهرة กรุงเทพ नईदिल्ली 서울 תל־אביב"),
        ("美味しい。＃ラーメン　#東京・渋谷、駅前#なし", "ラーメン 東京・渋谷"),
        ("🍜#noodles ❤️#love #cut…", "noodles love cut"),
        ("press #️⃣ or #⃣", ""),
        ("https://example.com/#top example.org/a/?b=#c #https://example.com", ""),
        ("http://example.com/a #after and/#or http://example.com/b…#next", "after or next"),
        ("#\U00020bb7野家", "\U00020bb7野家"),
    ],
)
def test_hashtags_in_every_script(text, tags):
    assert list(extract_hashtags([text])[0]) == tags.split()


def test_the_quick_rules_agree_with_the_general_one():
    rng = random.Random(3)
    pieces = ["#", "#", "a", "B", "1", "_", " ", "&", "/", ":", ".", "http://", "x.co", "\n"]
    texts = ["".join(rng.choices(pieces, k=12)) for _ in range(3000)]
    tags = extract_hashtags(texts)
    assert sum(map(bool, tags)) > 300
    assert tags == extract_hashtags([f"{text} é" for text in texts]) == extract_hashtags([f"{t} ＃" for t in texts])
