"""A CSV file as a side: finding its differences, and repairing a table from it."""

import csv
from datetime import datetime
from decimal import Decimal

import pytest

from support import program
from support.changes import delete, insert, ordered, reported, update
from support.matrix import SAME, cases, on
from support.pair import BISECT
from test_types_postgresql import EVERY_TYPE, NUMBERS, STRINGS, TIMES

COLUMNS = "id INTEGER PRIMARY KEY, code VARCHAR(10), price DECIMAL(10,2), day DATE"
FILE = "id,code,price,day\n1,007,1.50,2026-01-31\n2,\"\",,\n3,,20,2026-02-01\n"
STORED = [(1, "7", "1.5", "2026-01-31"), (2, "", None, None), (4, "x", "1", None)]
CHANGES = ordered([update(1, "code"), insert(3), delete(4)])


def save(pair, text, name="t.csv"):
    path = pair.script.parent / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text.encode())
    return path


def export(table, path):
    """Write a table with PostgreSQL's own COPY."""
    with path.open("wb") as file, table._connection.cursor() as cursor:
        cursor.copy_expert("COPY t TO STDOUT (FORMAT csv, HEADER)", file)
    return path


@on(*SAME, "mysql84")
def test_plan_and_apply_make_the_table_like_the_file(pair):
    pair.create(COLUMNS, [(1, "007", "1.5", "2026-01-31"), (2, "", None, None),
                          (3, None, "20", "2026-02-01")], STORED)
    file = save(pair, FILE)
    for search in (), BISECT:
        assert reported(pair.diff(*search, source=file).expect(1)) == CHANGES
    assert not [entry for entry in pair.diff(source=file).objects if entry["type"] == "schema"]
    pair.plan(source=file).expect(1)
    pair.replay()
    pair.assert_equal()
    pair.target.rewind()
    assert reported(pair.apply(source=file).expect(0)) == CHANGES
    pair.assert_equal()
    pair.diff(source=file).expect(0)
    assert file.read_text() == FILE


@on("postgresql")
def test_file_is_a_target_for_diff_only(pair):
    pair.source.create("t", COLUMNS, STORED)
    file = save(pair, FILE)
    assert reported(pair.diff(target=file).expect(1)) == ordered(
        [update(1, "code"), delete(3), insert(4)])
    for command in "plan", "apply":
        pair.run(command, target=file).expect_error("only read")
    onto_file = pair.run("plan", "-o", file, source=file, target=pair.source.url())
    onto_file.expect_error("would replace")
    assert file.read_text() == FILE


@on("postgresql")
def test_what_copy_exports_equals_its_table(pair):
    depth = max(map(len, EVERY_TYPE.values()))
    types = {**NUMBERS, **STRINGS, **TIMES, "integer[]": ["{}", "{1,NULL}"], "inet": ["::1"]}
    del types["oid"]
    types["xml"] = types["xml"][:-1]  # COPY drops the declaration
    rows = [(row, *(values[row] if row < len(values) else None for values in types.values()))
            for row in range(depth)]
    pair.target.create("t", ", ".join(["id int PRIMARY KEY", *(
        f"c{number} {declared}" for number, declared in enumerate(types))]), rows)
    pair.target.execute("SET timezone = 'UTC'")
    file = export(pair.target, pair.script.with_name("t.csv"))
    for search in (), BISECT:
        pair.diff(*search, source=file).expect(0)


KEYS = {
    "text": (SAME, "VARCHAR(20)", ["007", "7", "a,b", 'say "hi"', "é\nx", " pad"]),
    "decimal": (SAME, "DECIMAL(12,3)", ["1.500", "-2.250", "10.000", "0.001", "99.990", "7.000"]),
    "date": (SAME, "DATE", [f"2026-0{month}-01" for month in range(1, 7)]),
    "timestamp": (["postgresql"], "TIMESTAMP", [f"2026-01-01 00:00:0{n}.50" for n in range(6)]),
    "uuid": (["postgresql"], "UUID", [f"{n}BCDEF00-0000-0000-0000-000000000000" for n in "ABCDEF"]),
    "char": (["postgresql", "mariadb"], "CHAR(5)", ["a  ", "b", "c ", "d", "e", "f    "]),
    "double": (["postgresql"], "FLOAT8", ["0.1", "1e300", "NaN", "-Infinity", "5", "-2.5"]),
    "unsigned": (["mariadb"], "BIGINT UNSIGNED", [str(2 ** 64 - n) for n in range(1, 7)]),
}


@pytest.mark.parametrize("key", ["PRIMARY KEY", ""])
@cases(KEYS)
def test_rows_are_found_by_any_type_of_key(pair, case, key):
    declared, values = case
    rows = [(value, number) for number, value in enumerate(values)]
    pair.create(f"k {declared} {key}, v INTEGER", rows[:5],
                [rows[0], *((value, -1) for value in values[1:4]), rows[5]])
    with save(pair, "").open("w", newline="") as file:
        csv.writer(file).writerows([("k", "v"), *rows[:5]])
    pair.apply(*BISECT, "--max-deletes", "100%", source=file.name).expect(0)
    pair.assert_equal()


@on("postgresql")
def test_filters_compare_by_value(pair):
    pair.target.create("t", "id int PRIMARY KEY, price numeric(10,2), at timestamp, active boolean")
    file = save(pair, "id,price,at,active\n1,9.5,2026-01-01 00:00,TRUE\n2,100,2026-01-01 8:00,no\n")
    for condition, key in [("price > 10", 2), ("price = 9.50", 1), ("at <= '2026-01-01'", 1),
                           ("active", 1), ("active = false", 2)]:
        assert reported(pair.diff("--where", condition, source=file).expect(1)) == [insert(key)]


@on("postgresql", "mariadb")
def test_large_file_fills_a_table_for_an_account_that_then_needs_only_select(pair):
    rows = [(n * 7919 % 60013, f"c{n}", Decimal(n) / 4, None) for n in range(60000)]
    pair.target.create("t", COLUMNS)
    with save(pair, "").open("w", newline="") as file:
        csv.writer(file).writerows([("id", "code", "price", "day"), *rows])
    pair.run("apply", "--summary", source=file.name).expect(0)
    pair.assert_target(rows)
    pair.target.execute("UPDATE t SET price = 0 WHERE id = 7919", "DELETE FROM t WHERE id = 0")
    user = pair.target.account("reader", "SELECT ON t")
    result = pair.diff(source=file.name, target=pair.target.url(user, "reader")).expect(1)
    assert reported(result) == ordered([insert(0), update(7919, "price")])


@on("postgresql", "mariadb")
def test_ranges_of_a_file_hash_like_those_of_a_server(pair):
    rows = [(n, f"é,{n}" if n % 3 else "", Decimal(n) / 4, "2026-01-31" if n % 5 else None,
             n / 8, b"\\0") for n in range(1, 20000)]
    pair.target.create("t", COLUMNS + ", ratio {double}, bytes {binary}", rows)
    with save(pair, "").open("w", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows(
            [("id", "code", "price", "day", "ratio", "bytes"),
             *((*row[:-1], "\\x5c30") for row in rows)])
    log = pair.diff("-v", source=file.name, TABLEMEND_FORCE_SCAN="concatenated").expect(0).stderr
    assert "concatenated scan" in log and "given up" not in log
    pair.target.execute("UPDATE t SET code = NULL WHERE id = 9000")
    result = pair.diff(source=file.name, TABLEMEND_FORCE_SCAN="concatenated").expect(1)
    assert reported(result) == [update(9000, "code")]


def test_folder_without_tables(pair):
    folder = save(pair, "id\n1\n", "data/t.txt").parent
    pair.diff(source=folder).expect_error("has no .csv, .tsv or .parquet file")


def test_folder_has_a_table_for_each_file(pair):
    for table in "good", "bad", "untouched":
        pair.target.create(table, "id INTEGER PRIMARY KEY, v TEXT", [(1, "old")])
    save(pair, "id\tv\n1\tnew, too\n", "data/good.TSV")
    save(pair, "id,v\n2,a,b\n", "data/bad.csv")
    save(pair, "x\n", "data/.~lock.good.csv")
    folder = save(pair, "id\n", "data/notes.csv").parent
    assert pair.apply(source=folder).expect(2).verdicts == {
        "good": "repaired", "bad": "failed", "notes": "missing"}
    pair.assert_target({"good": [(1, "new, too")], "bad": [(1, "old")], "untouched": [(1, "old")]})
    save(pair, "id,v\n", "data/Good.csv")
    pair.diff(source=folder).expect_error("Good.csv", "good.TSV")


def test_other_names_are_paired(pair):
    pair.target.create("t", "id INTEGER PRIMARY KEY, unit_price NUMERIC, v TEXT", [(1, 2.5, "a")])
    file = save(pair, "Nr,Unit Price,Text\n01,2.50,a\n", "export 2026.txt")
    names = "--map-column", "Nr=id", "--map-column", "Text=v"
    pair.diff(*names, source=f"csv:{file}").expect_error("-t export 2026=TABLE")
    pair.diff("-t", "export 2026=t", source=f"csv:{file}").expect_error('key column "id"')
    pair.diff("-t", "export 2026=t", *names, source=f"csv:{file}").expect(0)


def test_column_that_the_table_lacks_stops_a_repair(pair):
    pair.target.create("t", "id INTEGER PRIMARY KEY, name TEXT", [(1, "a")])
    file = save(pair, "id,nmae\n1,a\n2,b\n")
    assert "nmae" in pair.diff(source=file).expect(1).stdout
    pair.assert_refused("apply", source=file, naming=["nmae"])


@on("postgresql")
def test_file_is_converted_and_masked_like_a_table(pair):
    pair.target.create("t", "id int PRIMARY KEY, price numeric(8,2), paid boolean, day date, "
                            "at timestamptz, pin int NOT NULL, note int")
    text = "nr,cents,paid,day,at,pin,note\n7,1250,J,0000-00-00,2026-07-01 12:00,4711,secret\n"
    options = ["--source-expr", "id=nr + 100", "--source-expr", "price=cents / 100.0",
               "--source-expr", "paid=paid = 'J'", "--zero-dates", "null", "--mask", "pin=value:0",
               "--source-timezone", "Europe/Berlin", "--omit-columns", "note",
               "--ignore-columns", "nr,cents"]
    pair.apply(*options, source=save(pair, text)).expect(0)
    pair.assert_target([(107, Decimal("12.5"), 1, None, datetime(2026, 7, 1, 10), 0, None)])
    failed = pair.apply(*options, source=save(pair, text.replace("4711", "47x11")))
    assert "47x11" not in failed.expect_error("line 2", '"pin"').stderr + failed.stdout
    pair.diff(*options, source=save(pair, text.replace("12:00", "12:00Z"))).expect_error("zone")


def test_two_files_are_compared_as_text(pair):
    old = save(pair, "id,v\n1,1.0\n2,x\n3,\n", "old.csv")
    new = save(pair, "Export\n\nV;ID\n1;1\nx;2\n\"\";3\ny;4\n", "new.csv")
    program.run("diff", old, new).expect_error("--key")
    result = program.run("diff", "--format", "jsonl", "--key", "id", old, new).expect(1)
    assert reported(result) == ordered([update(1, "v", table="old"), update(3, "v", table="old"),
                                        delete(4, "old")])


@pytest.mark.parametrize("option", [["--schema"], ["--two-way"], ["--replica"],
                                    ["--source-snapshot", "now"]])
def test_options_that_need_a_server_are_refused(pair, option):
    pair.target.create("t", COLUMNS, STORED)
    pair.assert_refused("apply", *option, source=save(pair, FILE))
