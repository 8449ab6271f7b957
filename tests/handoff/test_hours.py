from datetime import datetime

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


@pytest.mark.parametrize(
    "typed", ["monday – FRIDAY: 09.00 – 17.00", " Mo-Fr 9-17, ", "Mon-Tue 9-17\nWed-Fri 9-17"]
)
def test_hours_are_read_as_people_type_them(typed):
    assert hours.parse(typed) == hours.parse("Mon-Fri 9:00-17:00")


@pytest.mark.parametrize("typed", ["Mon-Fri 9-5", "9-17", "Lun 9-17", "Mon 9-25", "Mon 9am-5pm"])
def test_unclear_hours_fail_at_start_with_an_example(typed, settings):
    settings.CHAT_OPENING_HOURS = typed
    with pytest.raises(SystemCheckError, match=r"(?s)CHAT_OPENING_HOURS.*Mon-Fri 9:00-17:00"):
        call_command("check")
