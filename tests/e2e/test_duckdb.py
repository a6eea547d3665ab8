"""DuckDB files as the source and as the target. DuckDB's shell judges what they hold."""

import re
import shutil
import subprocess

import pytest

from support import duckdb, matrix, program, undo
from support.changes import delete, insert, ordered, reported, update
from support.duckdb import Duckdb, literal, on_each
from support.pair import Pair

pytestmark = duckdb.needed()

# Each type in DuckDB and in PostgreSQL, with values for both. Look-alikes are neighbours.
SHARED_TYPES = [
    ("BOOLEAN", "boolean", ["true", "false"]),
    ("SMALLINT", "smallint", ["-32768", "32767"]),
    ("BIGINT", "bigint", ["-9223372036854775808", "9223372036854775807", "9223372036854775806"]),
    ("UBIGINT", "numeric(20)", ["18446744073709551615", "18446744073709551614"]),
    ("HUGEINT", "numeric(39)", ["-170141183460469231731687303715884105727", "0"]),
    ("DECIMAL(38,10)", "numeric", ["1234567890123456789012345678.0123456789",
                                   "1234567890123456789012345678.0123456788", "100", "-0.5"]),
    ("DECIMAL(3,3)", "numeric(3,3)", ["0.5", "-0.5", "0"]),
    ("FLOAT", "real", ["0.1", "0.10000001", "3.4e38", "NaN", "-Infinity", "0"]),
    ("DOUBLE", "float8", ["2.4178516392292583e24", "1e22", "0.1", "1e-5", "100",
                          "5e-324", "NaN", "Infinity", "0"]),
    ("VARCHAR", "text", ["", " ", "a", "A", "it's\n\\é😀", "1:a,", "x" * 50]),
    ("BLOB", "bytea", ["", "\\x00", "\\xff", "ab"]),
    ("DATE", "date", ["2024-02-29", "0044-03-15", "0044-03-15 (BC)", "12345-01-01", "infinity"]),
    ("TIME", "time", ["00:00:00", "00:00:00.000001", "23:59:59.5"]),
    ("TIMESTAMP", "timestamp", ["1969-12-31 23:59:59.999999", "2024-01-01 00:00:00", "-infinity",
                                "0044-03-15 (BC) 10:00:00"]),
    ("TIMESTAMP_NS", "timestamp", ["2024-01-01 00:00:10", "2024-01-01 00:00:10.000001"]),
    ("TIMESTAMPTZ", "timestamptz", ["2024-01-01 00:00:00+00", "2024-01-01 00:00:00+05:45",
                                    "1500-01-01 00:00:00.5+00", "infinity"]),
    ("UUID", "uuid", ["00000000-0000-0000-0000-000000000000",
                      "f47ac10b-58cc-4372-a567-0e02b2c3d479"]),
    ("JSON", "json", ['{"a":1}', '{"a":2}', "null"]),
]
OWN_TYPES = {
    "UHUGEINT": ["340282366920938463463374607431768211455", "1"],
    "TIMESTAMP_NS": ["2024-01-01 00:00:00.000000001", "2024-01-01 00:00:00.000000002"],
    "VARCHAR COLLATE nocase": ["a", "A"],
    "DOUBLE": ["2.4178516392292583e24", "4.835703278458517e24"],  # DuckDB prints both alike
    "ENUM('a', 'b')": ["a", "b"],
    "INTERVAL": ["1 month", "31 days"],
    "INTEGER[]": ["[]", "[NULL]", "[1, 2]"],
    "VARCHAR[]": ["[]", "['']", "['NULL']", "[NULL]", "['a,b']", "[a, b]", "['\"', 'x y']"],
    "STRUCT(a DOUBLE, b VARCHAR[])": ["{a: 1.5, b: [x]}", "{a: NULL, b: NULL}"],
    "MAP(INTEGER, DATE)": ["{1=2024-01-01}", "{}"],
}


@pytest.fixture
def without_sanitizers(monkeypatch):
    """For tests of the SQL alone. AddressSanitizer makes DuckDB much slower."""
    monkeypatch.setenv("TABLEMEND", program.optimized())


def table_of(columns, shift=0, spell=literal):
    """Return the SQL of a table "t" whose `columns`, [(type, values)], go through their values and
    NULL, from the position `shift` on."""
    definitions = "".join(f", c{number} {declared}" for number, (declared, _) in enumerate(columns))
    cycles = [[*map(spell, values), "NULL"] for _, values in columns]
    rows = ", ".join(f"({row}, " + ", ".join(cycle[(row + shift) % len(cycle)] for cycle in cycles)
                     + ")" for row in range(12))
    return f"CREATE TABLE t (id INTEGER PRIMARY KEY{definitions}); INSERT INTO t VALUES {rows};"


def shared_table(engine, shift=0):
    if engine == "duckdb":
        return table_of([(own, values) for own, _, values in SHARED_TYPES], shift)
    return table_of([(other, values) for _, other, values in SHARED_TYPES], shift,
                    lambda value: literal(re.sub(r" \(BC\)(.*)", r"\1 BC", value)))


def files(directory, source, target):
    """Return a Pair of DuckDB files, each made by a script."""
    return Pair(Duckdb(directory / "source.duckdb", source),
                Duckdb(directory / "target.duckdb", target), directory)


def repaired_both_ways(pair):
    """Repair the target by a script and by apply, and yield after each."""
    damaged = pair.target.path.with_name("damaged")
    shutil.copy(pair.target.path, damaged)
    for command in "plan", "apply":
        shutil.copy(damaged, pair.target.path)
        yield undo.repair(pair, command)


@matrix.on("postgresql")
def test_hashes_agree_with_postgresql(pair, tmp_path):
    file = Duckdb(tmp_path / "a.duckdb", shared_table("duckdb"))
    pair.target.execute(shared_table("postgresql"))
    log = pair.diff("-vv", source=file.url()).expect(0).stderr
    assert "sha256" in log and not re.search(r'target: SELECT "id", "c0"', log), "rows were fetched"


@matrix.on("postgresql")
def test_repairs_postgresql(pair, tmp_path):
    file = Duckdb(tmp_path / "a.duckdb", shared_table("duckdb"))
    pair.source.execute(shared_table("postgresql"))
    pair.target.execute(shared_table("postgresql", shift=1), "DELETE FROM t WHERE id = 3")
    result = pair.apply(source=file.url()).expect(0)
    assert all(len(row["columns"]) == len(SHARED_TYPES)
               for row in result.rows if row["change"] == "update")
    assert pair.target.values("t") == pair.source.values("t")


@matrix.on("postgresql")
@pytest.mark.usefixtures("without_sanitizers")
def test_is_repaired_from_postgresql(pair, tmp_path):
    pair.source.execute(shared_table("postgresql"))
    expected = Duckdb(tmp_path / "expected.duckdb", shared_table("duckdb")).snapshot()
    pair.target = Duckdb(tmp_path / "b.duckdb", shared_table("duckdb", shift=1)
                         + "UPDATE t SET id = 99 WHERE id = 3")
    for _ in repaired_both_ways(pair):
        assert pair.target.snapshot() == expected


@pytest.mark.usefixtures("without_sanitizers")
def test_each_value_is_told_from_its_neighbour(tmp_path):
    """Each row differs in one column only, so that no other column can flag it."""
    columns = [(own, values) for own, _, values in SHARED_TYPES] + list(OWN_TYPES.items())
    cells = [(number, value, following) for number, (_, values) in enumerate(columns)
             for value, following in zip([*map(literal, values), "NULL"],
                                         [*map(literal, values[1:]), "NULL", literal(values[0])])]
    create = "CREATE TABLE t (id INTEGER PRIMARY KEY{}); BEGIN;".format(
        "".join(f", c{number} {declared}" for number, (declared, _) in enumerate(columns)))
    pair = files(tmp_path, *(
        create + "".join(f"INSERT INTO t (id, c{cell[0]}) VALUES ({row}, {cell[side]});"
                         for row, cell in enumerate(cells)) + "COMMIT" for side in (1, 2)))
    for result in repaired_both_ways(pair):
        assert reported(result) == ordered(update(row, f"c{cell[0]}")
                                           for row, cell in enumerate(cells))
        assert pair.target.snapshot() == pair.source.snapshot()


@matrix.on("postgresql")
@pytest.mark.usefixtures("without_sanitizers")
def test_lists_pair_with_arrays_and_structs_with_json(pair, tmp_path):
    file = Duckdb(tmp_path / "a.duckdb", r"""
        CREATE TABLE t AS SELECT 1 AS id, ['a b', '', NULL, 'null', '\"{'] AS words, [1, 2] AS n,
                                 {b: 12345678901234567890.5, a: [true]} AS document""")
    pair.target.create("t", "id int PRIMARY KEY, words text[], n int[], document jsonb")
    pair.apply(source=file.url()).expect(0)
    assert pair.target.query("SELECT words, n, document::text FROM t") == [
        (["a b", "", None, "null", '\\"{'], [1, 2], '{"a": [true], "b": 12345678901234567890.5}')]
    pair.diff(source=file.url()).expect(0)


@on_each("mariadb", "sqlite")
@pytest.mark.usefixtures("without_sanitizers")
def test_other_engines(pair, tmp_path):
    pair.source.create("t", "id VARCHAR(9) PRIMARY KEY, d DECIMAL(9,2), m {timestamp}, b {binary}",
                       [(f"k{n}", f"{n}.5", f"2024-01-0{n} 10:00:00.25", b"\0") for n in (1, 2, 3)])
    pair.target = Duckdb(tmp_path / "b.duckdb", """
        CREATE TABLE t (id VARCHAR PRIMARY KEY, d DECIMAL(9,2), m TIMESTAMP, b BLOB);
        INSERT INTO t VALUES ('k1', 1.5, '2024-01-01 10:00:00.25', '\\x00'),
                             ('k2', 2.51, '2024-01-02 10:00:00.25', '\\x00'),
                             ('k4', 0, NULL, '')""")
    assert reported(pair.apply().expect(0)) == ordered([update("k2", "d"), insert("k3"),
                                                        delete("k4")])
    rows = pair.target.execute("SELECT string_agg(id || ' ' || d, ' ' ORDER BY id) AS s FROM t")
    assert rows == [{"s": "k1 1.50 k2 2.50 k3 3.50"}]


KEYED = "CREATE TABLE t (id INTEGER PRIMARY KEY, v VARCHAR); INSERT INTO t VALUES "
KEYLESS = "CREATE TABLE u (v VARCHAR); INSERT INTO u VALUES "


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    return files(tmp_path_factory.mktemp("originals"),
                 f"{KEYED} (1, 'right'), (2, 'absent'); {KEYLESS} ('a'), ('b'), ('b')",
                 f"{KEYED} (1, 'wrong'), (3, 'surplus'); {KEYLESS} ('a'), ('a'), ('b'), ('c')")


@pytest.fixture
def damaged(originals, tmp_path):
    for original in originals.source, originals.target:
        shutil.copy(original.path, tmp_path)
    return files(tmp_path, "", "")


def test_undo(damaged):
    before = damaged.target.snapshot()
    damaged.apply("--undo", undo.directory(damaged)).expect(0)
    assert damaged.target.snapshot() == damaged.source.snapshot()
    undo.assert_restores(damaged, before)
    undo.assert_restores(damaged, before)  # it is no longer due


@pytest.mark.usefixtures("without_sanitizers")
def test_stale_script_stops(damaged):
    damaged.plan("-t", "t").expect(1)
    planned = damaged.target.path.read_bytes()
    for write in ("UPDATE t SET v = 'WRONG' WHERE id = 1", "UPDATE t SET v = 'kept' WHERE id = 3",
                  "INSERT INTO t VALUES (2, 'new')"):
        damaged.target.path.write_bytes(planned)
        damaged.target.execute(write)
        with damaged.unchanged(damaged.target):
            client = damaged.target.replay(damaged.script)
        assert client.returncode != 0 and re.search("stale|Duplicate key", client.stderr), write


@pytest.mark.usefixtures("without_sanitizers")
def test_constraints_order_the_repair(tmp_path):
    tables = """CREATE TABLE parent (id INTEGER PRIMARY KEY, name VARCHAR);
                CREATE TABLE child (id INTEGER PRIMARY KEY, parent INTEGER REFERENCES parent (id));
                CREATE TABLE seat (id INTEGER PRIMARY KEY, n INTEGER UNIQUE, twice AS (2 * n));"""
    pair = files(tmp_path, tables + """
        INSERT INTO parent VALUES (1, 'new'), (2, 'b'); INSERT INTO child VALUES (1, 1), (2, 2);
        INSERT INTO seat VALUES (1, 2), (2, 1)""", tables + """
        INSERT INTO parent VALUES (1, 'a'), (3, 'c'), (4, 'd');
        INSERT INTO child VALUES (1, 1), (2, 4), (3, 3); INSERT INTO seat VALUES (1, 1), (2, 2)""")
    for _ in repaired_both_ways(pair):
        assert pair.target.snapshot() == pair.source.snapshot()


@matrix.on("postgresql")
@pytest.mark.usefixtures("without_sanitizers")
def test_schema_to_a_new_file_and_back(pair, tmp_path):
    pair.source.execute(shared_table("postgresql"), "CREATE INDEX by_text ON t (c9)")
    path = tmp_path / "new.duckdb"
    pair.plan("--schema", target=path).expect(1)
    assert not path.exists()
    pair.apply("--schema", target=path).expect(0)
    assert path.stat().st_mode & 0o077 == 0
    pair.diff(target=path).expect(0)
    pair.apply("--schema", "-c", "c0,c2,c7,c8,c9,c10,c11,c13,c15,c16", source=path).expect(0)
    query = "SELECT (id, c0, c2, c7, c8, c9, c10, c11, c13, c15, c16)::text FROM t ORDER BY id"
    assert pair.target.query(query) == pair.source.query(query)


@pytest.mark.usefixtures("without_sanitizers")
def test_schema_alters_a_table(tmp_path):
    pair = files(tmp_path, "CREATE TABLE t (id INTEGER PRIMARY KEY, n BIGINT, l INTEGER[]);"
                           "INSERT INTO t VALUES (1, 5000000000, [1])",
                 "CREATE TABLE t (id INTEGER PRIMARY KEY, n INTEGER); INSERT INTO t VALUES (1, 5)")
    pair.apply("--schema").expect(0)
    assert pair.target.snapshot() == pair.source.snapshot()


def test_reading_leaves_no_trace(damaged, tmp_path):
    def listing():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    before = listing()
    damaged.diff(HOME=str(tmp_path), TMPDIR=str(tmp_path)).expect(1)
    result = damaged.diff("--where", "st_x(st_point(id, 1)) = 1", "-t", "t", HOME=str(tmp_path))
    result.expect_error("spatial extension")
    assert listing() == before


def test_two_tables_of_one_file(tmp_path):
    file = Duckdb(tmp_path / "a.db", f"{KEYED} (1, 'a'); CREATE TABLE copy AS FROM t LIMIT 0")
    program.run("apply", "-t", "t=copy", f"duckdb:{file.path}", f"duckdb:{file.path}").expect(0)
    assert file.stored("copy") == file.stored("t")


def test_locked_file(damaged):
    with subprocess.Popen(duckdb.command("-list", damaged.target.path), stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, text=True) as holder:
        print("SELECT 1;", file=holder.stdin, flush=True)
        holder.stdout.readline()
        damaged.diff().expect_error("another process has locked the file", str(holder.pid))


def test_wrong_files(damaged, tmp_path):
    damaged.diff(target=tmp_path / "missing.duckdb").expect_error("No such file")
    (tmp_path / "text.duckdb").write_text("id,v\n1,a\n" * 1000)
    damaged.diff(target=tmp_path / "text.duckdb").expect_error("not a valid DuckDB")
    damaged.diff(TABLEMEND_DUCKDB_LIBRARY=str(tmp_path / "absent.so")).expect_error(
        "cannot load DuckDB's library", "absent.so")
