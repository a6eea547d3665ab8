"""Redshift's and Snowflake's dialects on PostgreSQL, and Databricks' on Spark."""

import re

import pytest

from support import stand_ins
from support.changes import delete, insert, ordered, reported, update
from support.matrix import on
from support.pair import BISECT, ID_AND_TEXT
from support.stand_ins import TEMPLATES

# The types on PostgreSQL and on Spark, and values whose checksums agree. Neighbours look alike.
COLUMNS = {
    "n": ("bigint", "bigint", [-2 ** 63, 2 ** 63 - 1, 0, 4294967297]),
    "small": ("smallint", "smallint", [-32768, 32767]),
    "amount": ("numeric(38,4)", "decimal(38,4)",
               ["9" * 34 + ".0001", "9" * 34, "-0.5", "0", "100"]),
    "d": ("double precision", "double", ["0.1", "1e-5", "1e15", "1e-300", "100", "0", "NaN"]),
    "flag": ("boolean", "boolean", [True, False]),
    "v": ("text", "string", ["a", "a ", "A", "", "it's", "\\", "\\'", "é😀", "a\r\nb\t", "a;\nb",
                             "${env:HOME} $x \\0123 \\u0041", "\x01\x7f", "?{fn now()}",
                             "%\\_ {{x}}"]),
    "day": ("date", "date", ["2024-01-02", "2024-02-01", "0001-01-01", "9999-12-31"]),
    "local": ("timestamp", "timestamp_ntz", ["2024-01-02 03:04:05.000001", "2024-01-02 03:04:00",
                                             "1969-12-31 23:59:59.5"]),
    "instant": ("timestamptz", "timestamp",
                ["2024-10-27 02:30:00+02:00", "2024-10-27 02:30:00+01:00",
                 "2024-01-02 03:04:05.12345+00:00"]),
}
BYTES = {"b": ("bytea", "binary", [b"", b"\0", b"\\'", bytes(range(256))])}
TIMES = {"clock": ("time", None, ["00:00:00", "23:59:59.999999", "10:00:00.5"])}


def plant(columns):
    """Rows for both sides in which each value, and NULL, is left alone, inserted, deleted, and
    written over its neighbour; and the changes that this takes."""
    lists = [[*values, None] for *_, values in columns.values()]
    source, target, changes = [], [], []
    for number in range(max(map(len, lists))):
        row, following = ([values[(number + step) % len(values)] for values in lists]
                          for step in (0, 1))
        same, changed, absent, surplus = (number * 4 + part - 30 for part in range(4))
        source += [(same, *row), (changed, *row), (absent, *row)]
        target += [(same, *row), (changed, *following), (surplus, *row)]
        changes += [update(changed, *columns), insert(absent), delete(surplus)]
    return source, target, changes


def definition(columns, engine=0):
    return "id integer" + "".join(f", {name} {types[engine]}" for name, types in columns.items())


def assert_checksums_agree(pair, *options):
    """Equal rows with unequal checksums would be fetched."""
    result = pair.diff("-vv", *options).expect(0)
    assert "GROUP BY segment" in re.findall("query: target: (.*)", result.stderr)[-1], str(result)
    assert re.findall(r'scanning "t" with the (\S+) scan', result.stderr) == ["warehouse"]


def imitate(pair, request, kind):
    pair.target = kind(pair.source.server)
    pair.sides = (pair.source, pair.target)
    request.addfinalizer(pair.target.drop)


@pytest.fixture
def redshift(pair, request):
    imitate(pair, request, stand_ins.Redshift)


@pytest.fixture(params=[stand_ins.Redshift, stand_ins.Snowflake], ids=["redshift", "snowflake"])
def imitation(pair, request):
    imitate(pair, request, request.param)


@on("postgresql")
def test_table_that_redshift_cannot_name_is_not_passed_over(pair, redshift):
    pair.create(ID_AND_TEXT)
    pair.target.create("Capitals", ID_AND_TEXT)
    result = pair.diff(source=pair.target.url(), target=pair.source.url()).expect(1)
    assert result.verdicts == {"t": "equal"} and "enable_case_sensitive" in result.stderr


@on("postgresql")
def test_values_converge(pair, imitation):
    columns = COLUMNS | TIMES | (BYTES if pair.target.dialect == "snowflake" else {})
    source, target, changes = plant(columns)
    pair.create(definition(columns), source, target)
    options = (*TEMPLATES, "--key", "id")
    pair.assert_converges(changes, *options)
    assert_checksums_agree(pair, *options)
    assert_checksums_agree(pair, *TEMPLATES, "--key", "v,id")


@on("postgresql")
def test_as_the_source_of_a_new_table(pair, imitation):
    warehouse, copy = pair.target, pair.source
    warehouse.create("t", definition(COLUMNS | TIMES), plant(COLUMNS | TIMES)[0])
    pair.apply(*TEMPLATES, "--schema", source=warehouse.url(), target=copy.url()).expect(0)
    assert copy.values("t") == warehouse.values("t")


@on("postgresql")
def test_stale_script_stops_and_duplicates_are_noticed(pair, imitation):
    pair.plant_one_of_each()
    pair.plan(*TEMPLATES).expect(1)
    pair.target.query("DELETE FROM t WHERE id = 4; INSERT INTO t VALUES (4, 'surplus ')")
    with pair.unchanged():
        client = pair.target.replay(pair.script)
    assert client.returncode != 0 and "stale" in client.stderr

    pair.target.query("ALTER TABLE t DROP CONSTRAINT t_pkey; INSERT INTO t VALUES (1, 'same')")
    pair.assert_refused("apply", *TEMPLATES, naming=["id = 1"])


@on("postgresql")
def test_soft_deletes_after_a_recheck(pair, imitation):
    pair.create(ID_AND_TEXT, [(1, "right"), (2, "back"), (4, "absent")],
                [(1, "wrong", False), (2, "old", True), (3, "surplus", False)],
                target_columns=f"{ID_AND_TEXT}, gone BOOLEAN NOT NULL")
    pair.apply(*TEMPLATES, "--soft-delete", "gone", "--recheck", "0.1").expect(0)
    assert pair.target.query("SELECT * FROM t ORDER BY id") == [
        (1, "right", False), (2, "back", False), (3, "surplus", True), (4, "absent", False)]


@on("postgresql")
def test_two_way_with_a_baseline(pair, imitation, tmp_path):
    options = *TEMPLATES, "--two-way", "--baseline", tmp_path / "baseline"
    pair.create(ID_AND_TEXT + ", n INTEGER", [(1, "a", 1), (2, "b", 2)], [(3, "c", 3)])
    pair.apply(*options).expect(0)
    pair.source.execute("UPDATE t SET v = 'A' WHERE id = 1", "DELETE FROM t WHERE id = 3")
    pair.target.execute("UPDATE t SET n = 9 WHERE id = 1", "DELETE FROM t WHERE id = 2")
    pair.run("apply", *options).expect(0)
    assert [side.query("SELECT * FROM t") for side in pair.sides] == [[(1, "A", 9)]] * 2


@on("postgresql")
def test_values_whose_checksums_differ(pair, imitation):
    """The warehouse has digits that its plain text lacks, and values too long for one string."""
    pair.create("id INTEGER PRIMARY KEY, d {double}, j {json}, v {text}",
                [(1, 0.1, "{}", ""), (2, 1 / 3, '{"a": [null]}', "x" * 60000 + "a")],
                [(1, 0.10000000000000002, "{}", ""), (2, 1 / 3, "null", "x" * 60000 + "b")],
                target_columns="id INTEGER PRIMARY KEY, d {double}, j %s, v {text}"
                % {"redshift": "super", "snowflake": "jsonb"}[pair.target.dialect])
    result = pair.apply(*TEMPLATES, *BISECT).expect(0)
    assert reported(result) == [update(1, "d"), update(2, "j", "v")]
    query = "SELECT id, d, j::jsonb, v FROM t ORDER BY id"
    assert pair.target.query(query) == pair.source.query(query)


@on("postgresql")
def test_the_search_narrows_by_ranges_where_they_are_even(pair, redshift):
    keys = {"sparse": ("(n - 12000) * 700000000000000", "a"), "composite": ("n / 3", "a, b"),
            "clustered": ("n + (n / 24000) * 9000000000000000000", "a"),
            "shared": ("n % 2", "a, b")}
    for side in pair.sides:
        for table, (first, key) in keys.items():
            side.execute(
                f"CREATE TABLE {table} AS SELECT ({first})::bigint AS a, n::bigint AS b,"
                f" (n IN (1, 12000, 23999) AND {side is pair.target})::integer AS v"
                " FROM generate_series(1::bigint, 24000) AS n",
                f"ALTER TABLE {table} ADD PRIMARY KEY ({key})")
    result = pair.apply("-vv").expect(0)
    for table in keys:
        assert result.tables[table]["updates"] == 3
        assert pair.target.query(f"SELECT count(*), sum(v) FROM {table}") == [(24000, 0)]
        queries = re.findall(f'query: target: (.*"{table}".*)', result.stderr)
        leaf = next(later for sql, later in zip(queries, queries[1:])
                    if "GROUP BY segment" in sql and "GROUP BY segment" not in later)
        assert ('"a" BETWEEN' in leaf) == (table in ("sparse", "composite")), leaf


@on("postgresql")
def test_redshift_bytes_backup_and_snapshot(pair, redshift):
    pair.create("id INTEGER PRIMARY KEY, b {binary}", [(1, b"\0\xff"), (2, b""), (3, b"same")],
                [(1, "00fe"), (3, b"same".hex())], target_columns="id INTEGER, b varbyte")
    before = pair.target.stored("t")
    pair.assert_refused("apply", "--backup-as", "old", "--shallow", naming=["no shallow clone"])
    pair.apply("--backup-as", "Old", "--target-snapshot", "now").expect(0)
    pair.assert_target([(1, "00ff"), (2, ""), (3, b"same".hex())])
    assert pair.target.stored("old") == before
    assert_checksums_agree(pair)


@on("postgresql")
def test_redshift_schema(pair, redshift):
    source, _, _ = plant(COLUMNS | TIMES)
    pair.source.create("Fresh", definition(COLUMNS | TIMES) + ", PRIMARY KEY (id)", source)
    wide = ", ".join(f"{name} VARCHAR(100)" for name in ("plain", "preset", "packed", "sole"))
    pair.create(f"id INTEGER PRIMARY KEY, {wide}, n BIGINT, added DATE",
                [(1, "x" * 100, "a", "b", "c", 1, "2024-01-02")],
                target_columns="id INTEGER PRIMARY KEY, plain VARCHAR(5),"
                " preset VARCHAR(5) DEFAULT '', packed VARCHAR(5), sole VARCHAR(5) UNIQUE,"
                " n INTEGER")
    pair.target.query("ALTER TABLE t ALTER packed SET STORAGE MAIN")  # which imitates BYTEDICT
    result = pair.apply("--schema")
    refused = {entry["name"]: entry["reason"] for entry in result.objects
               if entry["type"] == "schema" and entry["state"] == "refused"}
    assert set(refused) == {"preset", "packed", "sole", "n"}, str(result)
    assert "default" in refused["preset"] and "BYTEDICT" in refused["packed"]
    assert pair.target.values("t") == pair.source.values("t"), str(result)
    assert pair.target.values("fresh") == pair.source.values("Fresh")


@on("postgresql18")
def test_snowflake_schema_and_time_travel_parse(pair, request):
    """PostgreSQL has neither the types nor the clause."""
    imitate(pair, request, stand_ins.Snowflake)
    pair.source.create("fresh", definition(COLUMNS | TIMES | BYTES) + ", whole NUMERIC(9), j JSON")
    pair.create("id INTEGER PRIMARY KEY, v VARCHAR(100), more NUMERIC(12,2),"
                " finer NUMERIC(12,3), whole NUMERIC(9), d DOUBLE PRECISION",
                target_columns="id INTEGER, v VARCHAR(5), more NUMERIC(9,2), finer NUMERIC(9,2),"
                " whole NUMERIC(9), d NUMERIC(9,2)")
    result = pair.plan(*TEMPLATES, "--schema-only")
    script = pair.script.read_text()
    assert re.findall(r'ALTER COLUMN "(\w+)" SET DATA TYPE (.*);', script) == [
        ("v", "VARCHAR(100)"), ("more", "NUMBER(12,2)")], str(result)
    assert "cannot change the scale" in result.stdout and 'TABLE "public"."FRESH"' in script
    assert '"whole"' not in result.stdout

    log = pair.diff(*TEMPLATES, "-vv", "-t", "t", "--target-snapshot", "now").stderr
    query = re.findall("query: target: (.*)", log)[-1]
    assert re.search(r'"t" AT\(TIMESTAMP => CAST\(\'20\d\d-', query), log
    stand_ins.assert_parses(script + query, "snowflake")


@on("postgresql")
def test_one_table_is_not_both_sides(pair, redshift):
    pair.target.create("t", ID_AND_TEXT)
    pair.diff(source=pair.target.url()).expect_error("the same table")


@on("postgresql")
def test_postgresql_is_not_taken_for_redshift(pair):
    pair.create(ID_AND_TEXT)
    result = pair.diff(target=pair.target.url().replace("postgresql:", "redshift:"))
    result.expect_error("redshift://", "enable_case_sensitive_identifier")


# Databricks

ON_SPARK = COLUMNS | BYTES | {
    "d": ("double precision", "double", [*COLUMNS["d"][2], "-0", "-Infinity", repr(1 / 3)]),
    "f": ("real", "float", ["0.1", "1.0000001", "1.0000002", "3.4028235e38"]),
    "c": ("char(3)", "char(3)", ["a", " a", "", "ééé"]),
    "scaled": ("numeric", "decimal(10,3)", ["1.5", "100", "0", "-0.001"]),
}


@pytest.fixture(scope="module")
def running_spark(tmp_path_factory):
    with stand_ins.spark(tmp_path_factory.mktemp("spark")) as spark:
        yield spark


def in_hex(value):
    """As SQL that owes nothing to the escapes under test."""
    if value is None:
        return "NULL"
    if isinstance(value, bytes):
        return f"X'{value.hex()}'"
    return f"string(X'{str(value).encode().hex()}')"


def fill(spark, table, columns, rows):
    types = ["int", *(re.sub(r"char\(\d+\)", "string", kind) for _, kind, _ in columns.values())]
    casts = ", ".join(f"CAST(col{place} AS {kind})" for place, kind in enumerate(types, 1))
    values = ", ".join(f"({', '.join(map(in_hex, row))})" for row in rows)
    spark.query(f"CREATE TABLE {table} ({definition(columns, 1)}) USING parquet")
    spark.query(f"INSERT INTO {table} SELECT {casts} FROM VALUES {values}")


@pytest.mark.xdist_group("spark")
@on("postgresql18")
def test_databricks_on_spark(pair, running_spark):
    pair.target = spark = running_spark
    source, target, changes = plant(ON_SPARK)
    pair.source.create("t", definition(ON_SPARK), source)
    fill(spark, "t", ON_SPARK, target)
    fill(spark, "expected", ON_SPARK, source)

    assert reported(pair.plan().expect(1)) == ordered(changes)
    check = re.search(r"^SELECT assert_true.*?(?=;\n)", pair.script.read_text(), re.M | re.S)[0]
    spark.query(check)
    result = pair.apply(*BISECT).expect(0)
    assert reported(result) == ordered(changes) and result.tables["t"]["version_before"] == "0"

    # A cast to text keeps the sign of a zero.
    found, expected = (spark.query(f"SELECT hex(string(struct(*))) FROM {table} ORDER BY id")
                       for table in ("t", "expected"))
    assert found == expected and len(found) == len(source)
    assert_checksums_agree(pair, "--key", "v,id")
    with pytest.raises(Exception, match="stale: found 0"):
        spark.query(check)
    log = pair.diff("-vv", "--target-snapshot", "7").expect_error("Time travel").stderr
    assert "`t` VERSION AS OF 7" in log
    pair.diff("--target-snapshot", "now").expect_error("last commit", "a table's version")


@pytest.mark.xdist_group("spark")
@on("postgresql18")
def test_databricks_schema_and_nested_values_on_spark(pair, running_spark):
    pair.target = spark = running_spark
    values = [(1, '["a, b"]', '{"at":"2024-01-02 03:04:05.000001"}', '{"a":[1,null]}'),
              (2, '["a","b"]', "{}", "null")]
    pair.source.create("nested", "id INTEGER, list TEXT, record TEXT, document JSON", values)
    pair.source.create("fresh", definition(ON_SPARK) + ", clock TIME, u UUID")
    spark.query("CREATE TABLE nested USING parquet AS SELECT 1 AS id, array('a', 'b') AS list,"
                " named_struct('at', TIMESTAMP '2024-01-02 03:04:05Z') AS record,"
                " parse_json('{}') AS document")
    pair.apply("--schema", "-t", "nested", "-t", "fresh").expect(0)
    assert spark.query("SELECT size(list), unix_micros(record.at), to_json(document) FROM nested"
                       " ORDER BY id") == [("1", "1704164645000001", values[0][3]),
                                           ("2", None, "null")]
    assert len(spark.query("DESCRIBE fresh")) == len(ON_SPARK) + 3
