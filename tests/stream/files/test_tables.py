import csv

import pytest

from stream.errors import GeochirpError
from tests.support.formats import POSTS, SPREADSHEETS, table
from tests.support.reading import read


@pytest.mark.parametrize("name", SPREADSHEETS)
def test_a_table_as_people_save_it_gives_the_same_posts(name, tmp_path):
    posts, tally = read(tmp_path, SPREADSHEETS[name](POSTS))
    assert (posts, tally.read) == (POSTS, len(POSTS))


def test_other_columns_are_mapped_by_option_and_the_error_says_so(tmp_path):
    data = "Nord;Ost;Nachricht;id;Notiz\n52,5;13,4;Hallo;5.9E+17;alt\n"
    with pytest.raises(GeochirpError, match=r"no column for lat and lon and text among 'Nord', .*--column text=NAME"):
        read(tmp_path, data)
    columns = {"lat": "nord", "lon": "Ost", "posts.text": "Nachricht", "places.lat": "Ost"}
    _, tally = read(tmp_path, data, columns=columns)
    with pytest.raises(GeochirpError, match=r"row 2: the id '5.9E\+17' lost digits.*--column id="):
        tally.require_usable()
    (post,), tally = read(tmp_path, data, columns=columns | {"id": "", "user_id": "Autor"})
    assert (post["lat"], post["text"], post["extra"]) == (52.5, "Hallo", {"Notiz": "alt", "id": "5.9E+17"})
    assert "has no column 'Autor' for user_id" in tally.summary()


def test_ids_cut_to_fifteen_digits_are_pointed_out(tmp_path):
    _, tally = read(tmp_path, table([post | {"id": "590000000000001000"} for post in POSTS]))
    assert "a spreadsheet cut them to 15 digits" in tally.summary()


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_legacy_encoding_must_be_named(encoding, tmp_path):
    data = table(POSTS[:2]).decode().encode(encoding)
    assert read(tmp_path, data, encoding=encoding)[0] == POSTS[:2]
    with pytest.raises(GeochirpError, match=r"line \d: not UTF-8 text; name its encoding"):
        read(tmp_path, data)


def test_a_stray_quote_does_not_swallow_the_rows_below(tmp_path):
    texts = ['"Never closed', "plain", '"Closed" early', '"', "last"]
    rows = [post | {"text": text} for post, text in zip(POSTS, texts, strict=True)]
    assert read(tmp_path, table(rows, delimiter="\t", quoting=csv.QUOTE_NONE, quotechar=None))[0] == rows


def test_ragged_rows_are_reported_by_their_number_in_a_spreadsheet(tmp_path):
    posts, tally = read(tmp_path, 'Title\nlat,lon,text,note\n1,2,"two\nlines",a\n\n1,2,a, b,c\n1,2\n1,2,short\n')
    assert [post["text"] for post in posts] == ["two\nlines", "short"]
    assert "rejected bad_row: 2" in tally.summary() and "row 5, 6: it has 5 cells" in tally.summary()


@pytest.mark.parametrize(
    "data",
    ['text,lat_lng\na,"(40.5, -73.5)"', "text,lonlat\na,-73.5 40.5", "text,WKT\na,POINT Z (-73.5 40.5 3)",
     "text,Y,X\na,40.5° N,73.5 W"],
)  # fmt: skip
def test_other_ways_to_write_a_position(data, tmp_path):
    (post,), _ = read(tmp_path, data)
    assert (post["lat"], post["lon"]) == (40.5, -73.5)


@pytest.mark.parametrize(
    ("data", "advice"),
    [
        (b"PK\x03\x04\x14\x00", "save it as CSV"),
        (b"\0\0\0\x0d\x0a\x09OSMHeader", "osmium export"),
        (b"<!DOCTYPE html><p>Too busy", "failed download"),
        (b"PAR1 and no more", "Parquet file is damaged"),
        (b"lat,lon,text\n1,2," + b"a" * 34 * 2**20, "line 2: it is larger than the limit"),
        (b"lat,lon,text" + b",more" * 2000, "more columns than the limit"),
    ],
    ids=range(6),
)
def test_other_files_are_reported_for_what_they_are(data, advice, tmp_path):
    with pytest.raises(GeochirpError, match=advice):
        read(tmp_path, data)
