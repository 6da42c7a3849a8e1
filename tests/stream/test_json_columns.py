import json

import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st

from stream.arrays import Strings
from stream.json_columns import Objects, encoded, lists, numbers, strings

RECORDS = st.lists(
    st.tuples(st.text(), st.floats(allow_nan=False, allow_infinity=False), st.lists(st.text(), max_size=3))
)


@settings(derandomize=True, deadline=None)
@given(RECORDS)
@example([("a,\nb", 1e-7, ['say "hi"', "back\\slash", "new\nline", ""]), ("", 0.0, []), ("é", 1e22, ["é"])])
def test_joined_columns_parse_as_the_records_that_they_came_from(records):
    texts, sizes, tags = ([record[at] for record in records] for at in range(3))
    every_tag = Strings.of(tag for own in tags for tag in own)
    items = Objects(["tag"]).of(strings(every_tag, np.arange(len(every_tag))))
    columns = encoded(texts), numbers(np.array(sizes)), lists(items, np.array(list(map(len, tags)), np.int64))

    lines = Objects(["text", 'odd "key"', "tags"]).of(*columns).tolist()

    expected = [{"text": text, 'odd "key"': size, "tags": [{"tag": tag} for tag in own]} for text, size, own in records]
    assert list(map(json.loads, lines)) == expected
