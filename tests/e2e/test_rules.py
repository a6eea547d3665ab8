"""The rules for all the columns of a type, and the report's suggestions of them."""

from datetime import datetime, timezone
from zoneinfo import ZoneInfo

from support.changes import insert, update
from support.matrix import SAME, on

ZONE = "America/New_York"
TIMES = [datetime(2024, 1, 15, 12, 0, 0, 250000), datetime(2024, 7, 15, 12),
         datetime(2024, 3, 10, 1, 59, 59, 999999), datetime(2024, 3, 10, 3),
         datetime(2024, 11, 3, 0, 59, 59), datetime(2024, 11, 3, 2), datetime(1975, 3, 1),
         datetime(2037, 7, 1)]
NEVER = datetime(9999, 12, 31, 23, 59, 59)
AT = "id INTEGER PRIMARY KEY, at {timestamp}"


def moved(time, source, target):
    return time.replace(tzinfo=source).astimezone(target).replace(tzinfo=None)


@on(*SAME, "mysql84", "mariadb-postgresql")
def test_local_times_of_the_source(pair):
    utc = [moved(time, ZoneInfo(ZONE), timezone.utc) for time in TIMES]
    pair.create(AT, enumerate([*TIMES, None]), [(0, utc[0]), (1, TIMES[1])],
                target_columns="id INTEGER PRIMARY KEY, at {instant}")
    pair.assert_converges([update(1, "at"), *map(insert, range(2, 9))], "--source-timezone", ZONE,
                          ends=list(enumerate([*utc, None])))


@on(*SAME)
def test_a_repair_writes_times_in_the_zone_of_the_target(pair):
    pair.create(AT, enumerate([*TIMES, NEVER]))
    options = ("--source-timezone", ZONE, "--target-timezone", "Australia/Lord_Howe")
    pair.apply(*options).expect(0)
    local = [moved(time, ZoneInfo(ZONE), ZoneInfo("Australia/Lord_Howe")) for time in TIMES]
    pair.assert_target(list(enumerate([*local, NEVER])))
    pair.assert_clean(*options)


@on(*SAME, "mysql84")
def test_a_doubtful_time_is_an_error_that_names_its_row(pair):
    pair.create(AT, [(1, TIMES[0]), (2, None)], [(2, None)])
    for option, time in [("--source-timezone", "2024-03-10 02:30:00"),
                         ("--source-timezone", "2024-11-03 01:30:00"),
                         ("--source-timezone", "2200-07-01 00:00:00"),
                         ("--target-timezone", "2024-11-03 05:30:00")]:
        pair.source.execute(f"UPDATE t SET at = '{time}' WHERE id = 2")
        pair.assert_refused("apply", option, ZONE, naming=["id = 2", time, "ambiguous or absent"])
    pair.apply("--target-timezone", ZONE, "--where", "id <> 2").expect(0)


@on("mariadb-postgresql", "mysql84-postgresql", "sqlite-postgresql")
def test_zero_dates_become_null(pair):
    pair.create("id INTEGER PRIMARY KEY, day DATE, at {timestamp}")
    pair.source.insert("t", [(1, "0000-00-00", "0000-00-00 00:00:00"),
                             (2, "2024-01-02", "2024-01-02 05:00:00")])
    pair.apply("--zero-dates", "null", "--source-timezone", "+02:00").expect(0)
    pair.assert_target([(1, None, None), (2, datetime(2024, 1, 2), datetime(2024, 1, 2, 3))])


@on(*SAME)
def test_empty_strings_equal_null_on_either_side(pair):
    pair.create("id INTEGER PRIMARY KEY, v VARCHAR(9), required VARCHAR(9) NOT NULL",
                [(1, "", ""), (2, None, ""), (3, "", ""), (4, " ", ""), (5, "", "")],
                [(1, None, ""), (2, "", ""), (3, "", ""), (4, None, "")])
    pair.assert_converges(
        [update(4, "v"), insert(5)], "--empty-as-null",
        ends=[(1, None, ""), (2, "", ""), (3, "", ""), (4, " ", ""), (5, None, "")])


@on("sqlite")
def test_the_report_suggests_the_rules(pair):
    utc = [moved(time, ZoneInfo(ZONE), timezone.utc) for time in TIMES]
    pair.create("id INTEGER PRIMARY KEY, at {timestamp}, day DATE, v TEXT, late {timestamp}",
                [(n, time, "0000-00-00", "", time) for n, time in enumerate(TIMES)],
                [(n, time, None, None, TIMES[n] if n else time) for n, time in enumerate(utc)])
    zone, zero, empty = pair.diff().tables["t"]["suggestions"]
    assert '"at"' in zone and "-04:00" in zone and "--source-timezone" in zone
    assert "--zero-dates null" in zero and "--empty-as-null" in empty
    assert "--empty-as-null" in pair.run("diff", "--summary").stdout
    assert "suggestions" not in pair.diff("--columns", "late").tables["t"]
