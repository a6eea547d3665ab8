"""The rules for all the columns of a type, and the report's suggestions of them."""

import random
from datetime import datetime, timedelta, timezone
from zoneinfo import ZoneInfo

from support import undo
from support.changes import insert, update
from support.matrix import SAME, on
from support.pair import BISECT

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
def test_far_future_times_follow_the_latest_rules(pair):
    years = [*range(2098, 2112), 2400, 2999, 9998]
    days = [datetime(year, month, 1, 6) + timedelta(day)
            for year in years for month in (3, 10) for day in range(15)]
    times = [*days, *(datetime(year, *day) for year in years for day in [(1, 1), (12, 31, 23)])]
    pair.create(AT, enumerate(times))
    pair.apply("--source-timezone", ZONE, "--target-timezone", "Australia/Sydney").expect(0)
    pair.assert_target([(n, moved(time, ZoneInfo(ZONE), ZoneInfo("Australia/Sydney")))
                        for n, time in enumerate(times)])


@on(*SAME, "mysql84")
def test_a_doubtful_time_is_an_error_that_names_its_row(pair):
    pair.create(AT, [(1, TIMES[0]), (2, None)], [(2, None)])
    for option, time in [("--source-timezone", "2024-03-10 02:30:00"),
                         ("--source-timezone", "2024-11-03 01:30:00"),
                         ("--source-timezone", "2200-03-09 02:30:00"),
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


@on(*SAME, "mariadb-postgresql")
def test_a_repair_without_a_key_keeps_the_rows_that_diff_calls_equal(pair):
    source = [(1, "", ""), (2, None, ""), (3, "", "x"), (4, None, "x"), (4, "", "x"),
              (5, "", "x"), (5, "", "x"), (6, None, "x"), (7, "a", "x")]
    kept = [(1, None, ""), (2, "", ""), (3, "", "x"), (4, "", "x"), (4, None, "x"),
            (5, "", "x"), (6, "", "x")]
    pair.create("id INTEGER, v VARCHAR(9), required VARCHAR(9) NOT NULL", source,
                [*kept, (6, "", "x"), (7, "", "x")])
    for search in (), BISECT:
        options = ("--empty-as-null", *search)
        for command in pair.plan, pair.apply:
            summary = command(*options).tables["t"]
            assert (summary["inserts"], summary["deletes"]) == (2, 2)
            if command == pair.plan:
                pair.replay()
            pair.assert_target([*kept, (5, None, "x"), (7, "a", "x")])
            pair.assert_clean(*options)
            pair.target.rewind()


@on(*SAME)
def test_undo_without_a_key_tells_empty_strings_from_null(pair):
    choose = random.Random(1).choice
    rows = [[(choose(range(6)), choose(["", None, "a"]), choose(["", None])) for _ in range(50)]
            for _side in pair.sides]
    pair.create("id INTEGER NOT NULL, a VARCHAR(5), b CHAR(3)", *rows)
    undo.assert_round_trip(pair, "--empty-as-null", equal=False)
    undo.assert_round_trip(pair, "--empty-as-null", "--chunk-size=3", equal=False)


@on("sqlite", "mariadb", "postgresql-mysql84")
def test_a_repair_without_a_key_keeps_zero_dates(pair):
    pair.create("id INTEGER, day DATE", [(1, None), (2, None)], [(1, "0000-00-00"), (2, None)])
    with pair.unchanged():
        pair.apply("--zero-dates", "null", *BISECT).expect(0)
    pair.target.insert("t", [(2, "0000-00-00")])
    assert pair.apply("--zero-dates", "null", *BISECT).expect(0).tables["t"]["deletes"] == 1
    assert pair.target.query("SELECT count(*), count(day) FROM t WHERE id = 1") == [(1, 1)]
    pair.assert_clean("--zero-dates", "null")


@on("postgresql")
def test_a_padded_empty_string_is_not_rewritten(pair):
    pair.create("id INTEGER PRIMARY KEY, v CHAR(3)", [(1, ""), (2, None)], [(1, ""), (2, "")])
    with pair.unchanged():
        pair.apply("--empty-as-null").expect(0)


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
