import pytest

from clustering.formats.options import QuestionError
from clustering.formats.readers import delimited
from tests.formats.readings import faults, times


def table(*moments):
    return "id,time,lat,lon\n" + "".join(f'a,"{moment}",1,2\n' for moment in moments)


@pytest.mark.parametrize(
    "spelling",
    [
        "2021-09-17T15:04:05Z",
        "2021-09-17 15:04:05",
        "2021-09-17 15:04:05 UTC",
        "2021-09-17T20:34:05+05:30",
        "2021-09-17 11:04:05-0400",
        "2021-09-17 17:04:05+02",
        "2021-09-17 17:04:05 CEST",
        "2021/9/17 15:04:05",
        "17/09/2021 15:04:05",
        "17.09.21, 15:04:05",
        "9/17/2021 3:04:05 PM",
        "17-Sep-2021 15:04:05",
        "September 17th, 2021 at 3:04:05 pm",
        "Fri, 17 Sep 2021 15:04:05 GMT",
        "Fri Sep 17 15:04:05 2021",
        "Fri Sep 17 2021 17:04:05 GMT+0200 (Central European Summer Time)",
        "2021年9月17日 15:04:05",
        "20210917T150405Z",
        "20210917150405",
        "1631891045",
        "1631891045.0",
        "1631891045000",
        "1631891045000000",
        "1631891045000000000",
    ],
)
def test_a_moment_is_the_same_however_it_is_spelled(read, spelling):
    assert times(read(table(spelling))) == ["2021-09-17 15:04:05"]


def test_spellings_and_epoch_units_can_be_mixed(read):
    mixed = table("2021-09-17 15:04:05", "1631891045", "1631891045000", "17 Sep 2021 15:04:05")
    assert times(read(mixed)) == ["2021-09-17 15:04:05"] * 4
    assert (
        times(read(table("17/09/2021 15:04", "17/09/21 15:04", "17/09/2021 3:04 PM")))
        == ["2021-09-17 15:04:00"] * 3
    )


@pytest.mark.parametrize(
    "spelling",
    ["2021-09-17T15:04:05.25Z", "2021-09-17 15:04:05Z.250", "17.09.2021 15:04:05,25", "1631891045250"],
)
def test_fractions_of_a_second_are_kept(read, spelling):
    assert times(read(table(spelling))) == ["2021-09-17 15:04:05.250000"]


@pytest.mark.parametrize(
    "spelling", ["1842-10-25 03:00:00", "25 Oct 1842 03:00", "-4013614800", "1842102503"]
)
def test_dates_before_1970_are_read(read, spelling):
    assert times(read(table(spelling))) == ["1842-10-25 03:00:00"]


def test_twelve_o_clock_is_midnight_or_noon(read):
    assert times(read(table("1/1/2021 12:05 AM", "1/1/2021 12:05 PM"))) == [
        "2021-01-01 00:05:00",
        "2021-01-01 12:05:00",
    ]


def test_an_undecidable_day_order_is_asked_and_never_guessed(read):
    content = table("07/09/2021 10:00", "08/09/2021 10:00")
    with pytest.raises(QuestionError, match=r"07/09/2021.*--day-order") as asked:
        read(content)
    assert asked.value.choices == ["day-first", "month-first"]
    assert times(read(content, day_order="day-first"))[0] == "2021-09-07 10:00:00"
    assert times(read(content, day_order="month-first"))[0] == "2021-07-09 10:00:00"


def test_one_date_anywhere_in_the_file_settles_the_day_order(read, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 200)
    assert times(read(table(*["07/09/2021 10:00"] * 40, "07/13/2021 10:00")))[0] == "2021-07-09 10:00:00"


def test_a_day_order_that_the_file_disproves_is_asked_again(read):
    with pytest.raises(QuestionError, match="cannot be month-first"):
        read(table("12/09/2021 10:00", "13/09/2021 10:00"), day_order="month-first")


def test_dates_in_both_orders_are_asked_about(read):
    with pytest.raises(QuestionError, match="both orders"):
        read(table("13/09/2021 10:00", "09/13/2021 10:00"))


@pytest.mark.parametrize(
    "content",
    [
        "date,time,lat,lon\n17/09/2021,05:04:05,1,2",
        "date,time,lat,lon\n20210917,50405,1,2",
        "date,time,lat,lon\n2021-09-17,2021-09-17 05:04:05,1,2",
        "year,month,day,hour,minute,second,lat,lon\n2021,9,17,5,4,5,1,2",
        "year,month,day,time,lat,lon\n2021,9,17,5:04:05 am,1,2",
    ],
)
def test_date_and_time_in_separate_columns_are_joined(read, content):
    assert times(read(content)) == ["2021-09-17 05:04:05"]


@pytest.mark.parametrize(
    "content", ["date,time,lat,lon\n2021-09-17,900,1,2", "date,hour,lat,lon\n17.09.2021,9,1,2"]
)
def test_a_time_of_day_may_stop_at_minutes_or_hours(read, content):
    assert times(read(content)) == ["2021-09-17 09:00:00"]


def test_a_two_digit_year_may_come_first_between_dashes(read):
    with pytest.raises(QuestionError) as asked:
        read(table("21-09-17 10:00"))
    assert asked.value.choices == ["day-first", "year-first"]
    assert times(read(table("21-09-17 10:00"), day_order="year-first")) == ["2021-09-17 10:00:00"]


def test_times_of_day_without_a_date_are_asked_about(read):
    with pytest.raises(QuestionError, match="their date is unclear"):
        read(table("10:00:00"))
    assert times(read(table("10:00:00"), time_column="none")) == [None]


def test_spreadsheet_day_numbers_are_asked_about(read):
    with pytest.raises(QuestionError, match="--time-unit"):
        read(table("44197.5"))
    assert times(read(table("44197.5"), time_unit="excel-days")) == ["2021-01-01 12:00:00"]


def test_a_missing_time_is_not_an_unreadable_one(read):
    reading = read(table("2021-01-01 10:00", "", "NA", "2021-01-01 25:00", "2021-01-01 10:00 CST"))
    assert times(reading) == ["2021-01-01 10:00:00", None, None]
    assert faults(reading) == {5: "unreadable_time", 6: "unreadable_time"}


def test_the_zone_applies_only_to_times_that_name_none(read):
    reading = read(
        table("2021-07-01 12:00:00", "2021-07-01T12:00:00Z", "1625140800"), timezone="Europe/Paris"
    )
    assert times(reading) == ["2021-07-01 10:00:00", "2021-07-01 12:00:00", "2021-07-01 12:00:00"]


def test_times_with_no_zone_are_utc_even_on_a_daylight_saving_day(read):
    assert times(read(table("2021-03-28 02:30"))) == ["2021-03-28 02:30:00"]


def test_a_local_time_that_the_clocks_skipped_is_set_aside(read):
    reading = read(table("2021-03-28 01:59", "2021-03-28 02:30", "2021-03-28 03:00"), timezone="Europe/Paris")
    assert times(reading) == ["2021-03-28 00:59:00", "2021-03-28 01:00:00"]
    assert faults(reading) == {3: "clock_change"}


@pytest.mark.parametrize(
    ("local", "utc"),
    [
        ("01:50 02:10 02:50 02:10 02:50 03:10", "23:50 00:10 00:50 01:10 01:50 02:10"),
        ("03:10 02:50 02:10 02:50 02:10 01:50", "02:10 01:50 01:10 00:50 00:10 23:50"),
        ("01:00 02:00 02:00 03:00", "23:00 00:00 01:00 02:00"),
        ("01:50 02:10", "23:50 00:10"),
        ("02:50 03:10", "01:50 02:10"),
        ("02:10 02:20 09:00", "08:00"),
    ],
)
def test_the_repeated_hour_follows_file_order_or_is_set_aside(read, local, utc):
    reading = read(table(*(f"2021-10-31 {clock}" for clock in local.split())), timezone="Europe/Paris")
    assert [time[11:16] for time in times(reading)] == utc.split()
