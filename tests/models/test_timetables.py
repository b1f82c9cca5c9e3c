from datetime import UTC, datetime, timedelta
from itertools import islice
from zoneinfo import ZoneInfo

import pytest
from django.utils import timezone
from pydantic import ValidationError

from clustering.actions.scheduled_runs import run_due_schedules, run_if_due
from clustering.actions.schedules import create_schedule
from clustering.models.schedules import ScheduleConfig
from clustering.models.timetables import Timetable

PARIS = ZoneInfo("Europe/Paris")
# Paris skips 02:00 to 03:00 on the day after the first, and repeats it on the day after the second.
SPRING, AUTUMN = datetime(2026, 3, 28, tzinfo=UTC), datetime(2026, 10, 24, tzinfo=UTC)


def local(times):
    return [f"{time.astimezone(PARIS):%d %H:%M %Z}" for time in times]


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        (SPRING, ["28 02:30 CET", "29 03:00 CEST", "30 02:30 CEST"]),
        (AUTUMN, ["24 02:30 CEST", "25 02:30 CEST", "26 02:30 CET"]),
    ],
)
def test_a_daily_schedule_fires_once_on_the_day_that_the_clocks_change(cast, monkeypatch, start, expected):
    now = start
    monkeypatch.setattr(timezone, "now", lambda: now)
    when = Timetable(at="02:30", time_zone="Europe/Paris")
    schedule, fired = create_schedule(cast.owner, cast.dataset, ScheduleConfig(when=when)), set()
    while (now := now + timedelta(minutes=30)) < start + timedelta(days=2, hours=12):
        run_if_due(schedule.pk)
        schedule.refresh_from_db()
        fired.add(schedule.last_at)
    assert local(sorted(fired - {None})) == expected


def test_a_time_asked_for_in_the_repeated_hour_is_never_in_the_past():
    second_passing = datetime(2026, 10, 25, 1, 10, tzinfo=UTC)
    times = Timetable(at="02:30", time_zone="Europe/Paris").times_after(second_passing)
    assert local(islice(times, 1)) == ["26 02:30 CET"]


@pytest.mark.parametrize("start", [SPRING, AUTUMN])
def test_an_hourly_schedule_keeps_its_pace_when_the_clocks_change(start):
    times = Timetable(every="hour", at="00:15", time_zone="Europe/Paris").times_after(start)
    assert list(islice(times, 48)) == [start + timedelta(hours=hour, minutes=15) for hour in range(48)]


def test_weekly_and_cron_times_are_local():
    weekly = Timetable(every="week", weekday="sunday", at="18:00", time_zone="Europe/Paris")
    assert local(islice(weekly.times_after(AUTUMN), 2)) == ["25 18:00 CET", "01 18:00 CET"]
    workdays = Timetable(every="cron", cron="30 6 * * mon-fri", time_zone="Europe/Paris")
    assert local(islice(workdays.times_after(AUTUMN), 2)) == ["26 06:30 CET", "27 06:30 CET"]


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"time_zone": "Mars/Olympus"}, "a name such as"),
        ({"every": "cron", "cron": "* * * * * *"}, "five fields"),
        ({"every": "cron", "cron": "61 * * * *"}, "bad minute"),
        ({"every": "cron", "cron": "0 0 30 2 *"}, "bad day-of-month"),
        ({"cron": "0 0 * * *"}, "needs `every`"),
        ({"at": "03:00+02:00"}, "no offset"),
    ],
)
def test_a_timetable_that_cannot_be_kept_is_refused(fields, reason):
    with pytest.raises(ValidationError, match=reason):
        Timetable(**fields)


def test_the_sweep_makes_one_catch_up_of_the_times_that_were_missed(cast):
    long_ago = timezone.now() - timedelta(days=3, hours=10)
    schedule = create_schedule(cast.owner, cast.dataset, ScheduleConfig(when=Timetable(at=long_ago.time())))
    schedule.next_at = long_ago
    schedule.save()
    run_due_schedules()
    schedule.refresh_from_db()
    caught_up = schedule.last_at
    assert caught_up < schedule.next_at < caught_up + timedelta(days=1)
    run_due_schedules()
    schedule.refresh_from_db()
    assert schedule.last_at == caught_up
