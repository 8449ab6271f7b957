from datetime import datetime, timedelta

import pytest
from django.core.management import call_command
from django.core.management.base import SystemCheckError

from chat import hours

WEEK = "Mon-Fri 9:00-12:00, 13:00-17:30; Sat 22:00-2:00"


@pytest.mark.parametrize(
    ("now", "opening"),
    [
        ("2027-01-04T09:00+01:00", None),
        ("2027-01-04T07:59+00:00", "2027-01-04T09:00+01:00"),
        ("2027-01-04T12:00+01:00", "2027-01-04T13:00+01:00"),
        ("2027-01-08T17:30+01:00", "2027-01-09T22:00+01:00"),
        ("2027-01-10T01:00+01:00", None),
        # The clocks go forward in between.
        ("2027-03-28T04:00+02:00", "2027-03-29T09:00+02:00"),
    ],
)
def test_the_next_opening_is_in_the_shops_time_zone(now, opening, settings, monkeypatch):
    settings.TIME_ZONE = "Europe/Berlin"
    monkeypatch.setattr("django.utils.timezone.now", lambda: datetime.fromisoformat(now))
    found = hours.next_opening(hours.parse(WEEK))
    assert (found and found.isoformat(timespec="minutes")) == opening


def test_without_hours_staff_are_always_in():
    assert hours.next_opening(hours.parse("")) is None


def week(typed):
    """Such as "Mo 9-17, Sa 22-26": the hours since that day's midnight."""
    hour = timedelta(hours=1)
    return ", ".join(
        f"{hours.DAYS[day][:2].title()} {start / hour:g}-{end / hour:g}"
        for day, start, end in hours.parse(typed)
    )


@pytest.mark.parametrize(
    "typed",
    [
        "monday – FRIDAY: 09.00 – 17.00",
        " Mo-Fr 9-17, ",
        "Mon-Tue 9-17\nWed-Fri 9-17",
        "Open Monday to Friday from 9 a.m. until 5 p.m.",
        "Mon.-Fri. 9h-17h00",
        "M-F 9a-5p",
        "Weekdays 0900-1700; weekends closed",
        "Mon, Tues, Weds & Thurs/Fri 9-5pm",
        "9am-5 Mon thru Fri",
        "Daily 9-17, closed on Saturdays and Sundays",
        "Closed Sat-Sun; Mon-Fri 9-17",
        "Mon-Fri\r\n9:00\u202fAM–5:00\u202fPM\r\nSat\r\nClosed",
    ],
)
def test_hours_are_read_as_people_type_them(typed):
    assert week(typed) == "Mo 9-17, Tu 9-17, We 9-17, Th 9-17, Fr 9-17"


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("Mon, Wed, Fri 9am-5pm", "Mo 9-17, We 9-17, Fr 9-17"),
        ("Sat 10-14, Sun closed", "Sa 10-14"),
        ("Sun closed", "Mo 0-24, Tu 0-24, We 0-24, Th 0-24, Fr 0-24, Sa 0-24"),
        ("24/7, Mon-Sat closed", "Su 0-24"),
        ("Sun-Mon 24 hours", "Mo 0-24, Su 0-24"),
        ("Mon 9:00-12:30, 1:30-5:00pm", "Mo 9-12.5, Mo 13.5-17"),
        ("Mon 9-noon and 12:30-5pm", "Mo 9-12, Mo 12.5-17"),
        ("Mon 9-12; 13-17", "Mo 9-12, Mo 13-17"),
        ("Mon-Tue 9-17, Tue 9-20", "Mo 9-17, Tu 9-17, Tu 9-20"),
        ("Mon 7-11, Tue 5:00-13:00, Wed 6-11am", "Mo 7-11, Tu 5-13, We 6-11"),
        ("Fri 6pm-midnight, Sat 10:00-0:00", "Fr 18-24, Sa 10-24"),
        ("Fri 22-6, Sat 10pm-6am, Sun 18:00-08:00", "Fr 22-30, Sa 22-30, Su 18-32"),
        ("Fri 01:30-05:00, Sat 1:30am-5am, Sun 11am-1am", "Fr 1.5-5, Sa 1.5-5, Su 11-25"),
    ],
)
def test_what_hours_mean(typed, meant):
    assert week(typed) == meant


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("Mon-Fri 9:00-12:30, 1:30-5:00", '"1:30-5:00" could be day or night'),
        ("Mon 09:00-12:30, 01:30-05:00", "starts before the hours in front of it end"),
        ("Mon 9:00-12:30, 13:30-5:00", "day or night"),
        ("Sat 1-4", "day or night"),
        ("Mon 9-5", "day or night"),
        ("Mon 09:00-05:00", "day or night"),
        ("Mon 7-9pm", "day or night"),
        ("Mon 9am-10", "day or night"),
        ("Mon 10-2am", "day or night"),
        ("Mon 9-25", "no clock shows"),
        ("Mon 9am-15am", "no clock shows"),
        ("Mon 9:75-17", "cannot be read"),
        ("Mon 9-17:5", "cannot be read"),
        ("Mon 9-12-17", "cannot be read"),
        ("Lun 9-17", '"lun" is not a day'),
        ("Mon-Fri 9-17 except holidays", '"except" is not a day'),
        ("T 9-17", "two days"),
        ("9-17", "no days"),
        ("Mon 9-17, closed 12-13", "no days"),
        ("Mon 9-17, Sat", "no hours"),
        ("Mon-Fri 9-17, Wed 9-13", '"Wednesday" has hours that overlap'),
        ("Sun 10-14, Sun closed", "both open and closed"),
        ("Daily closed", "no day open"),
    ],
)
def test_unclear_hours_are_refused_with_the_cause(typed, cause):
    with pytest.raises(ValueError, match=cause):
        hours.parse(typed)


def test_unclear_hours_fail_at_start_with_an_example(settings):
    settings.CHAT_OPENING_HOURS = "Mon-Fri 9-5"
    with pytest.raises(SystemCheckError, match=r"(?s)CHAT_OPENING_HOURS.*Mon-Fri 9:00-17:00"):
        call_command("check")


def test_a_shorter_day_is_refused_even_before_the_hours_that_cover_it():
    with pytest.raises(ValueError, match="overlap"):
        hours.parse("Wed 9-13, Mon-Fri 9-17")
