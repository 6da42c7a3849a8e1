from zoneinfo import ZoneInfo

import numpy as np
import pytest

from stream.errors import GeochirpError
from stream.files.values import Fault
from stream.posts.batch import NO_TIME
from stream.posts.flat import iso_times
from stream.posts.times import TimeReader
from tests.support.reading import read

MOMENT_MS = 1_430_402_591_000


@pytest.mark.parametrize(
    "cell",
    [
        "2015-04-30T14:03:11Z", "2015-04-30 14:03:11", "2015-04-30T16:03:11.000+02:00", "2015-04-30 14:03:11 UTC",
        "Thu Apr 30 14:03:11 +0000 2015", "Thu Apr 30 10:03:11 -0400 2015", "Thu, 30 Apr 2015 14:03:11 GMT",
        "Thu Apr 30 2015 10:03:11 GMT-0400 (Eastern Daylight Time)", "April 30, 2015 10:03:11 AM EDT",
        "30/04/2015 14:03:11", "4/30/15 2:03:11 PM", "30.04.2015 14:03:11", "2015/04/30 14:03:11", "20150430140311",
        1430402591, 1430402591.0, "1430402591000", 1430402591000000, 1430402591000000000, "1.430402591E+12",
        "42124,585543981",
    ],
)  # fmt: skip
def test_one_moment_however_it_is_written(cell):
    faults = {}
    assert (TimeReader().column([cell], [1], faults).tolist(), faults) == ([MOMENT_MS], {})


@pytest.mark.parametrize(
    "cell", ["soon", "14:03", "31/31/2015", "2015-13-01", "1.4304E+12", "2015-04-30 14:03 IST", True, 10**30, [1]]
)
def test_what_is_no_time_is_rejected(cell):
    with pytest.raises(Fault):
        TimeReader().one(cell)


def test_the_timezone_applies_only_to_times_without_an_offset():
    cells = ["2015-04-30 10:03:11", "2015-04-30T14:03:11Z", 1430402591, ""]
    times = TimeReader(ZoneInfo("America/New_York")).column(cells, range(4), {})
    assert times.tolist() == [MOMENT_MS] * 3 + [NO_TIME]


def test_times_are_printed_with_milliseconds_only_where_they_have_some():
    times = iso_times(np.array([MOMENT_MS, MOMENT_MS + 50, NO_TIME]))
    assert times == ["2015-04-30T14:03:11Z", "2015-04-30T14:03:11.050Z", None]


def days(tmp_path, *dates, **options):
    posts, _ = read(tmp_path, "lat,lon,text,date\n" + "".join(f"1,2,a,{date}\n" for date in dates), **options)
    return [post["created_at"][5:10] for post in posts]


def test_day_or_month_first_is_learnt_from_the_file_or_asked_for(tmp_path):
    assert days(tmp_path, "04/05/2015", "30/04/2015") == ["05-04", "04-30"]
    assert days(tmp_path, "04/05/2015", "04/30/2015") == ["04-05", "04-30"]
    assert days(tmp_path, "04/05/2015", "30/04/2015", date_order="mdy") == ["04-05"]
    with pytest.raises(GeochirpError, match=r"row 3: 04/05/2015 may be day or month first; use --date-order"):
        days(tmp_path, "04/04/2015", "04/05/2015")


def test_since_is_inclusive_and_until_exclusive(tmp_path):
    dates = ["", "2015-04-30T14:03:10Z", "2015-04-30T14:03:11Z", "2015-04-30T14:03:12Z"]
    data = "lat,lon,text,date\n" + "".join(f"1,2,a,{date}\n" for date in dates)
    posts, tally = read(tmp_path, data, since_ms=MOMENT_MS, until_ms=MOMENT_MS + 1000)
    assert [post["created_at"] for post in posts] == dates[2:3]
    assert tally.filtered == {"no_time": 1, "outside_period": 2}
