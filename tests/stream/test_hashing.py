import numpy as np

from stream.hashing import build_table, hash_strings, lookup_all


def test_the_hash_is_the_one_that_stored_formats_rely_on():
    assert hash_strings(["a", "foobar", "", None]).tolist() == [0xAF63DC4C8601EC8C, 0x85944171F73967E8, 0, 0]


def test_the_table_answers_as_a_dict_would():
    rng = np.random.default_rng(0)
    for size in (0, 1, 2, 1000):
        keys = np.unique(rng.integers(0, 3000, size, np.uint64))
        rows = {key: row for row, key in enumerate(keys.tolist())}
        found = lookup_all(build_table(keys), keys, np.arange(3000, dtype=np.uint64))
        assert found.tolist() == [rows.get(key, -1) for key in range(3000)]
