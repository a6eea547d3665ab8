"""Expressions, queries, rules and masks on DuckDB and Parquet files. SQLite is the target, and
gives the same masks by code of its own."""

import shutil
import uuid
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from support import duckdb
from support.changes import insert, reported, update
from support.duckdb import Duckdb, write_parquet
from support.matrix import on
from support.pair import BISECT

pytestmark = duckdb.needed()

ZONE = "America/New_York"
KEYED = {"TABLEMEND_MASK_KEY": "correct-horse-battery"}
NANOSECONDS = Path(__file__).with_name("nanoseconds.parquet")


def test_expressions_and_a_partition_column(pair, tmp_path):
    write_parquet({tmp_path / "lake/t/shop=7/zone=z1/part-0.parquet": """
        SELECT id, id * 150 AS cents, if(id = 1, 'Y', 'N') AS paid, if(id = 1, '', 'x') AS note
        FROM range(1, 4) AS numbers (id)"""})
    pair.target.create("t", "id INTEGER PRIMARY KEY, shop INTEGER, price DECIMAL(8,2),"
                       " paid BOOLEAN, note TEXT, zone INTEGER",
                       [(1, 7, 1.5, 1, None, 1), (2, 7, 300, 0, "x", 1)])
    options = ("--source-expr", "price=(cents / 100)::DECIMAL(8,2)", "--empty-as-null",
               "--source-expr", "paid=paid = 'Y'", "--source-expr", "zone=zone[2:]::INT", *BISECT)
    result = pair.apply(*options, source=tmp_path / "lake").expect(0)
    assert reported(result) == [insert(3), update(2, "price")]
    pair.assert_target([(1, 7, Decimal("1.5"), 1, None, 1), (2, 7, 3, 0, "x", 1),
                        (3, 7, Decimal("4.5"), 0, "x", 1)])
    for sql, words in ("nosuch", "nosuch"), ("random()", "not deterministic"):
        pair.assert_refused("apply", "--source-expr", f"price={sql}", source=tmp_path / "lake",
                            naming=["--source-expr price", words])


def test_a_query_on_either_side(pair, tmp_path):
    file = Duckdb(tmp_path / "sales.duckdb",
                  "CREATE TABLE sales AS SELECT id % 2 AS shop, id::DECIMAL(6,2) AS amount"
                  " FROM range(5) AS numbers (id)")
    pair.create("shop INTEGER PRIMARY KEY, total DECIMAL(10,2)", [(0, 6), (1, 5)])
    query = "t=SELECT shop, sum(amount) AS total FROM sales GROUP BY shop"
    assert reported(pair.diff("--target-query", query, target=file.url()).expect(1)) == [
        update(1, "total")]
    pair.apply("--source-query", query, source=file.url()).expect(0)
    pair.assert_target([(0, 6), (1, 4)])


def test_masks_are_those_of_other_engines(pair, tmp_path):
    ids = [-2**63, -129, -3, 0, 5, 200, 32767, 123456789, 2**31, 2**63 - 1]
    token = uuid.UUID(int=7)
    rows = [(n, n % 100, "Zoë", "z@x.org", b"\0\xff", str(token), "n", "555") for n in ids]
    pair.create("id BIGINT PRIMARY KEY, small SMALLINT, name TEXT, email TEXT, raw BLOB,"
                " token UUID, note TEXT, phone TEXT", [*rows, (1, *[None] * 7)])
    options = [f"--mask={rule}" for rule in (
        "id=hash", "small=hash", "name=hash", "email=email", "raw=hash", "token=hash",
        "note=value:it's", "phone=null")]
    file = Duckdb(tmp_path / "people.duckdb", f"""
        CREATE TABLE t (id BIGINT PRIMARY KEY, small TINYINT, name TEXT, email TEXT, raw BLOB,
                        token UUID, note TEXT, phone TEXT, shout TEXT AS (upper(email)));
        INSERT INTO t (id) VALUES (1);
        INSERT INTO t SELECT id, (id % 100 + 100) % 100, 'Zoë', 'z@x.org', unhex('00ff'),
                             '{token}', 'n', '555' FROM unnest({ids}) AS numbers (id)""")
    result = pair.apply(*options, source=file.url(), **KEYED).expect(0)
    assert '"shout" is omitted' in result.stderr
    assert pair.target.query("SELECT count(*), count(name), count(phone) FROM t") == [(11, 10, 0)]
    pair.diff(*options, **KEYED).expect(0)


def test_masks_on_a_partitioned_table(pair, tmp_path):
    write_parquet({tmp_path / "lake/t/shop=07/part-0.parquet":
                   "SELECT 1 AS id, 'private' AS email, 'n' AS note"})
    pair.target.create("t", "id INTEGER PRIMARY KEY, email TEXT, note TEXT, shop INTEGER")
    for option, words in [("--source-expr=note=#2", "whole row"),
                          ("--source-expr=id=id::HUGEINT", "64 bits")]:
        pair.assert_refused("apply", "--mask=email=null", "--mask=id=hash", option,
                            source=tmp_path / "lake", naming=[words], **KEYED)
    pair.apply("--mask=email=value:-", source=tmp_path / "lake").expect(0)
    pair.assert_target([(1, "-", "n", 7)])


@on("postgresql")
def test_a_converted_parquet_target(pair, tmp_path):
    write_parquet({tmp_path / "lake/t/shop=07/part-0.parquet":
                   "SELECT 1 AS id, 'ADA' AS name, TIMESTAMP '2024-07-15 08:00:00' AS seen"})
    pair.source.create("t", "id INTEGER PRIMARY KEY, name TEXT, seen TIMESTAMP",
                       [(1, "ada", "2024-07-15 12:00:00")])
    options = ("--source-expr=shop=CAST(7 AS INTEGER)", "--target-timezone", ZONE)
    assert reported(pair.diff(*options, target=tmp_path / "lake").expect(1)) == [update(1, "name")]
    pair.diff(*options, "--target-expr=name=lower(name)", target=tmp_path / "lake").expect(0)


def test_local_times(pair, tmp_path):
    times = [datetime(2024, 7, 15, 12), datetime(2024, 3, 10, 1, 59, 59, 999999),
             datetime(1969, 4, 27, 1, 59, 59, 500000), datetime(2200, 7, 1)]
    utc = [time - time.replace(tzinfo=ZoneInfo(ZONE)).utcoffset() for time in times]
    file = Duckdb(tmp_path / "times.duckdb", f"""
        CREATE TABLE t (id INTEGER PRIMARY KEY, local TIMESTAMP, fine TIMESTAMP_NS);
        INSERT INTO t SELECT n - 1, time::TIMESTAMP, time::TIMESTAMP_NS
            FROM unnest({list(map(str, times))}) WITH ORDINALITY AS times (time, n);
        INSERT INTO t VALUES (4, NULL, '2024-03-10 01:59:59.999999999'), (5, 'infinity', NULL)""")
    pair.target.create("t", "id INTEGER PRIMARY KEY, local DATETIME, fine DATETIME", [
        *((n, time, time) for n, time in enumerate(utc)),
        (4, None, "2024-03-10 06:59:59.999999999"), (5, "infinity", None)])
    pair.diff("--source-timezone", ZONE, source=file.url()).expect(0)
    file.execute("UPDATE t SET local = '2024-11-03 01:30:00' WHERE id = 4")
    pair.assert_refused("apply", "--source-timezone", ZONE, source=file.url(),
                        naming=["id = 4", "2024-11-03 01:30:00", "ambiguous or absent"])


def test_a_zoned_time_with_nanoseconds_is_not_taken_for_a_local_one(pair):
    pair.target.create("nanoseconds", "id INTEGER PRIMARY KEY, zoned DATETIME, plain DATETIME,"
                       " clock TIME")
    pair.apply("--source-timezone", ZONE, source=NANOSECONDS).expect(0)
    assert pair.target.query("SELECT zoned, plain FROM nanoseconds") == [
        ("2020-09-13 12:26:40.123456789", "2020-09-13 16:26:40.123456789")]
    pair.diff("--source-timezone", ZONE, "--source-query=nanoseconds=SELECT * FROM nanoseconds",
              source=NANOSECONDS).expect(0)


@pytest.mark.parametrize("has_nanoseconds", [False, True])
def test_a_zoned_time_beside_csv_files_is_not_shifted(pair, tmp_path, has_nanoseconds):
    path = tmp_path / "mixed/t.parquet"
    write_parquet({path: "SELECT 1 AS id, TIMESTAMPTZ '2020-09-13 12:00:00+00' AS zoned"})
    if has_nanoseconds:
        shutil.copy(NANOSECONDS, path)
    path.with_name("other.csv").write_text("id\n")
    pair.target.create("t", "id INTEGER PRIMARY KEY, zoned DATETIME")
    options = ("-t", "t", "--columns", "zoned")
    pair.assert_refused("apply", *options, "--source-timezone", ZONE, source=path.parent,
                        naming=["has a zone of its own"])
    pair.apply(*options, source=path.parent).expect(0)
    assert pair.target.query("SELECT substr(zoned, 1, 13) FROM t") == [("2020-09-13 12",)]
