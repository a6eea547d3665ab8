"""Parquet files and folders as a side. DuckDB's shell writes them."""

import re
import shutil
from pathlib import Path

import pytest

from support import duckdb, matrix, program
from support.changes import delete, insert, ordered, reported, update
from support.duckdb import Duckdb, on_each, write_parquet
from support.pair import BISECT, ID_AND_TEXT

pytestmark = duckdb.needed()

# Written by pyarrow, with the columns id, zoned (timestamp[ns, UTC]), plain (timestamp[ns]) and
# clock (time64[ns]). Each value ends in the fraction .123456789.
NANOSECONDS = Path(__file__).with_name("nanoseconds.parquet")

# Written by pyarrow with timestamps of the type INT96. The first has the columns id, exact and
# finer, of which the last has nanoseconds in one row. The second has none.
INT96 = Path(__file__).with_name("int96.parquet")
INT96_MICROSECONDS = Path(__file__).with_name("int96-microseconds.parquet")


def numbered(first, end):
    return f"SELECT id, 'row ' || id AS v FROM range({first}, {end}) AS numbers (id)"


def numbered_rows(first, end):
    return [(number, f"row {number}") for number in range(first, end)]


@pytest.fixture(scope="module")
def parts(tmp_path_factory):
    """Files to copy: the rows below 10, those from 10 to 19, and two with other columns."""
    directory = tmp_path_factory.mktemp("parts")
    write_parquet({directory / "low": numbered(0, 10), directory / "high": numbered(10, 20),
                   directory / "narrow": "SELECT 10::BIGINT AS id",
                   directory / "retyped": "SELECT 10.5 AS id, 'a' AS v"})
    return directory


def arrange(parts, root, layout):
    """Make the files of `layout`, {path: the name of one of the parts, or bytes}."""
    for name, content in layout.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if type(content) is bytes
                                  else (parts / content).read_bytes())
    return root


@on_each("postgresql", "mariadb", "sqlite")
def test_file_repairs_its_table(pair, tmp_path):
    path = tmp_path / "t.parquet"
    write_parquet({path: numbered(0, 3000) + " ORDER BY hash(id)"})
    pair.target.create("t", ID_AND_TEXT, numbered_rows(1, 3001))
    pair.target.execute("UPDATE t SET v = 'wrong' WHERE id = 1500")
    changes = ordered([insert(0), update(1500, "v"), delete(3000)])
    assert reported(pair.diff(*BISECT, source=path).expect(1)) == changes
    assert reported(pair.apply(source=path).expect(0)) == changes
    pair.assert_target(numbered_rows(0, 3000))
    pair.diff(source=pair.target.url(), target=path).expect(0)


def test_folder_of_tables(pair, parts, tmp_path):
    lake = arrange(parts, tmp_path / "it's a [l]ake=*?", {
        "a.parquet": "low", "b[1].parquet": "low", "b1.parquet": "high", "notes.txt": b"text",
        "c/part-0.parquet": "low", "c/more/000000_0": "high", "c/_SUCCESS": b"",
        "c/.part-0.parquet.crc": b"sum", "c/.hidden.parquet": "low", "c/_metadata": "low"})
    expected = {"a": numbered_rows(0, 10), "b[1]": numbered_rows(0, 10),
                "b1": numbered_rows(10, 20), "c": numbered_rows(0, 20)}
    for table in expected:
        pair.target.create(table, ID_AND_TEXT, [(99, "surplus")])
    before = sorted(tmp_path.rglob("*"))
    pair.apply(source=lake, TMPDIR=str(tmp_path), HOME=str(tmp_path)).expect(0)
    pair.assert_target(expected)
    assert sorted(tmp_path.rglob("*")) == before
    pair.diff("-t", "part-0=a", source=lake / "c/part-0.parquet").expect(0)


@matrix.on("postgresql")
def test_folder_with_csv_files_too(pair, parts, tmp_path):
    """The Parquet columns keep their types: a double is not rounded to fit the other side."""
    values = ("true, 1.50, 0.1::REAL, 'NaN'::FLOAT8, '', NULL::TEXT, 'a'::BYTEA, ARRAY[1, 2], "
              "DATE '2026-03-04', TIME '10:00:00.5', TIMESTAMPTZ '2026-03-04 10:00:00+05:45', "
              "'f47ac10b-58cc-4372-a567-0e02b2c3d479'::UUID")
    typed = f"SELECT * FROM (VALUES (1, {values})) AS v (id, a, b, c, d, e, f, g, h, i, j, k, l)"
    lake = arrange(parts, tmp_path / "lake", {
        "a.csv": b"id;v\n0;row 0\n", "b/x.parquet": "low", "b/y.parquet": "high",
        "torn.parquet": b"PAR1"})
    write_parquet({lake / "typed.parquet": typed,
                   lake / "fine.parquet": "SELECT 1 AS id, 0.5000000001::DOUBLE AS v"})
    for table in "a", "b", "torn":
        pair.target.create(table, ID_AND_TEXT, [(0, "wrong"), (99, "surplus")])
    pair.target.create("fine", "id int PRIMARY KEY, v real", [(1, 0.5)])
    pair.target.execute(f"CREATE TABLE typed AS {typed}")
    result = pair.diff(source=lake).expect_error("torn.parquet")
    assert result.verdicts == {"a": "different", "b": "different", "fine": "different",
                               "torn": "failed", "typed": "equal"}
    pair.apply("-t", "a", "-t", "b", source=lake).expect(0)
    assert pair.target.query("SELECT * FROM a") == numbered_rows(0, 1)
    assert pair.target.query("SELECT * FROM b ORDER BY id") == numbered_rows(0, 20)
    pair.run("plan", "-o", lake / "b/x.parquet", source=lake).expect_error("would replace")
    (lake / "B.csv").write_text("id,v\n")
    pair.diff(source=lake).expect_error("B.csv", "Parquet")


def test_hive_partitions(pair, tmp_path):
    texts = {"007": "007", "7": "7", "null": "null", "a%2Fb%3D": "a/b=", "100%": "100%", "": "",
             "__HIVE_DEFAULT_PARTITION__": None}
    table = tmp_path / "env=prod/t"
    write_parquet({table / f"code={text}/id={number}/part-0.parquet": f"SELECT {number} AS id"
                   for number, text in enumerate(texts)})
    pair.target.create("t", "id INTEGER PRIMARY KEY, code TEXT")
    pair.apply(source=table.parent).expect(0)
    pair.assert_target(list(enumerate(texts.values())))
    assert pair.diff(source=table).expect(0).verdicts == {"t": "equal"}


# What each table has besides a sound part, and a word of its error.
DOUBTFUL = {
    "empty": ({"/b.parquet": b""}, "b.parquet"),
    "foreign_file": ({"/b.csv": b"id,v\n10,row 10\n11,row 11\n"}, "b.csv"),
    "narrower": ({"/b.parquet": "narrow"}, "different columns"),
    "retyped": ({"/b.parquet": "retyped"}, "different columns"),
    "partitions": ({"/x=1/b.parquet": "high"}, "partitioned by different columns"),
    "repeated": ({"/b.parquet": "low"}, "duplicate"),
    "unfinished": ({"/_temporary/b.parquet": "high"}, "has not finished"),
    "delta": ({"/_delta_log/0.json": b"{}"}, "Delta Lake"),
    "iceberg": ({"/metadata/v1.metadata.json": b"{}"}, "Iceberg"),
    "twice": ({".parquet": "high"}, "same name"),
}


def test_doubtful_folders_delete_nothing(pair, parts, tmp_path):
    for table, (layout, _) in DOUBTFUL.items():
        pair.target.create(table, ID_AND_TEXT, numbered_rows(0, 20))
        arrange(parts, tmp_path / "lake", {table + path: content for path, content
                                           in {"/a.parquet": "low", **layout}.items()})
    with pair.unchanged(pair.target):
        result = pair.apply("--schema", source=tmp_path / "lake").expect(2)
    assert "unreadable" not in result.stdout
    errors = result.stderr.split("tablemend: error: ")
    for table, (_, word) in DOUBTFUL.items():
        assert any(f'"{table}"' in error and word in error for error in errors), table


def test_damaged_part_fails_only_its_table(pair, parts, tmp_path):
    whole = (parts / "high").read_bytes()
    lake = arrange(parts, tmp_path / "lake", {
        "truncated/a.parquet": "low", "truncated/b.parquet": whole[:-20],
        "overwritten/a.parquet": "low",
        "overwritten/b.parquet": whole[:4] + b"\xff" * 60 + whole[64:], "u.parquet": "low"})
    for table, end in ("truncated", 20), ("overwritten", 20), ("u", 10):
        pair.target.create(table, ID_AND_TEXT, numbered_rows(0, end))
    assert pair.diff(source=lake).expect(2).verdicts == {
        "truncated": "failed", "overwritten": "failed", "u": "equal"}
    with pair.unchanged(pair.target):
        pair.apply(source=lake).expect(2)


def test_error_after_the_first_rows_is_not_their_end(pair, tmp_path):
    """The table is large enough for its rows to be streamed before the last one fails."""
    view = "CREATE VIEW t AS SELECT if(n < 149999, n, error('late')) AS id FROM range(150000) r(n)"
    pair.target.create("t", "id INTEGER")
    file = Duckdb(tmp_path / "a.duckdb", view)
    pair.diff("-t", "t", "--summary", source=file.url()).expect_error("late")


def test_inside_a_delta_table_or_empty(pair, parts, tmp_path):
    pair.target.create("t", ID_AND_TEXT, numbered_rows(0, 20))
    arrange(parts, tmp_path, {"delta/_delta_log/0.json": b"{}", "delta/t/part-0.parquet": "low",
                              "t.parquet/_SUCCESS": b""})
    with pair.unchanged(pair.target):
        pair.apply(source=tmp_path / "delta/t").expect_error("Delta Lake")
        pair.apply(source=tmp_path / "t.parquet").expect_error("has no Parquet file")


def test_two_files(tmp_path):
    old, new = tmp_path / "old.parquet", tmp_path / "new.parquet"
    write_parquet({old: numbered(0, 3), new: numbered(2, 4) + " UNION ALL SELECT 1, 'other'"})
    result = program.run("diff", "--format", "jsonl", "--key", "id", old, new).expect(1)
    assert reported(result) == ordered([insert(0, "old"), update(1, "v", table="old"),
                                        delete(3, "old")])
    before = new.read_bytes()
    for command in "plan", "apply":
        program.run(command, "--key", "id", old, new).expect_error("only read")
    assert new.read_bytes() == before


def test_script_does_not_replace_the_file(pair, parts, tmp_path):
    path = shutil.copy(parts / "low", tmp_path / "t.parquet")
    pair.target.create("t", ID_AND_TEXT)
    pair.run("plan", "-o", path, source=path).expect_error("would replace")


def test_nanoseconds_count(pair):
    pair.target.create("nanoseconds", "id INTEGER PRIMARY KEY, zoned DATETIME, plain DATETIME,"
                       " clock TIME", [(1, *["2020-09-13 12:26:40.123456"] * 2, "00:00:00.123456")])
    assert reported(pair.apply(source=NANOSECONDS).expect(0)) == [
        update(1, "zoned", "plain", "clock", table="nanoseconds")]
    assert pair.target.query("SELECT zoned, plain, clock FROM nanoseconds") == [
        (*["2020-09-13 12:26:40.123456789"] * 2, "00:00:00.123456789")]


def test_int96_is_exact_or_refused(pair, tmp_path):
    lake = arrange(INT96.parent, tmp_path / "lake",
                   {"t.parquet": INT96.name, "u.parquet": INT96_MICROSECONDS.name})
    cut = "2020-09-13 12:26:40.123456"
    pair.target.create("t", "id INTEGER PRIMARY KEY, exact DATETIME, finer DATETIME",
                       [(1, cut, cut), (2, None, None), (3, "1969-12-31 23:59:59.999999", cut)])
    pair.target.create("u", "id INTEGER PRIMARY KEY, a DATETIME", [
        (1, "2020-09-13 23:59:59.999999"), (2, None), (3, "9999-12-31 00:00:00")])
    result = pair.diff(source=lake).expect_error('column "finer"', "has nanoseconds", "INT96")
    assert result.verdicts == {"t": "failed", "u": "equal"}


@on_each("postgresql", "mariadb")
def test_sorted_file_is_compared_in_chunks(pair, tmp_path):
    """The key is of a type that the driver cannot read as it is, and crosses zero."""
    def row(number):
        return number, [None, "", "a,1"][number % 3], [None, number][number % 2]

    path = tmp_path / "t.parquet"
    write_parquet({path: """SELECT id::SMALLINT AS id, [NULL, '', 'a,1'][(id + 30000) % 3 + 1] AS v,
                            if(id % 2 = 0, NULL, id) AS n FROM range(-10000, 10000) r(id)"""})
    pair.target.create("t", "id INTEGER PRIMARY KEY, v VARCHAR(9), n INTEGER",
                       [row(number) for number in range(-10000, 10001) if number != -7000])
    pair.target.execute("UPDATE t SET v = '' WHERE id = 3000")
    result = pair.diff("-vv", source=path).expect(1)
    assert reported(result) == ordered([insert(-7000), update(3000, "v"), delete(10000)])
    assert "with the concatenated scan" in result.stderr

    pair.target.execute("UPDATE t SET v = NULL WHERE id = 3000", "DELETE FROM t WHERE id = 10000",
                        "INSERT INTO t VALUES (-7000, 'a,1', NULL)")
    log = pair.diff("-vv", source=pair.target.url(), target=path).expect(0).stderr
    assert "with the concatenated scan" in log
    assert not re.search(r'AND \("id" BETWEEN', log), "equal rows had different digests"


@matrix.on("postgresql")
def test_many_chunks_read_a_sorted_copy(pair, tmp_path):
    path = tmp_path / "t.parquet"
    write_parquet({path: "SELECT id, '-0'::DOUBLE AS v FROM range(40) r(id) ORDER BY hash(id)"})
    pair.target.create("t", "id INTEGER PRIMARY KEY, v float8", [(n, 1) for n in range(40)])
    log = pair.apply("--chunk-size", "2", "-vv", source=path).expect(0).stderr
    assert log.count("CREATE TABLE IF NOT EXISTS sorted") == 1 and "cannot make" not in log
    assert pair.target.query("SELECT v::text, count(*) FROM t GROUP BY 1") == [("-0", 40)]


def test_files_are_shards(pair, parts, tmp_path):
    arrange(parts, tmp_path, {"a/t.parquet": "low", "b/t.parquet": "high", "c/t.parquet": "high"})
    first, second, third = (tmp_path / name / "t.parquet" for name in "abc")
    pair.target.create("t", ID_AND_TEXT, numbered_rows(1, 21))
    pair.assert_refused("apply", "--source", second, "--source", third, source=first,
                        naming=["two shards", "b/t.parquet", "c/t.parquet"])
    pair.apply("--source", second, source=first).expect(0)
    pair.assert_target(numbered_rows(0, 20))


@matrix.on("postgresql")
def test_partition_columns_take_the_other_sides_types(pair, tmp_path):
    table = tmp_path / "t"
    write_parquet({table / "month=01/paid=true/part-0.parquet": "SELECT 1 AS id",
                   table / "month=10/paid=False/part-0.parquet": "SELECT 2 AS id"})
    pair.target.create("t", "id INTEGER, month INTEGER, paid BOOLEAN, PRIMARY KEY (month, id)",
                       [(1, 1, True), (2, 10, True)])
    assert "nullable" not in pair.diff("--where", "month < 5", source=table).expect(0).stdout
    pair.apply(source=table).expect(0)
    pair.assert_target([(1, 1, True), (2, 10, False)])
    (table / "month=01").rename(table / "month=1.4")
    with pair.unchanged():
        pair.run("apply", source=table).expect_error("1.4", "not an integer")
