"""--table, --include, --exclude and --rename, and how the names of tables pair."""

import pytest

from support.changes import delete, insert, reported, update
from support.matrix import RING, SAME, on
from support.pair import ID_AND_TEXT

RIGHT = [(1, "a"), (2, "b"), (3, "c")]
WRONG = [(1, "a"), (2, "x"), (3, "c")]


@pytest.mark.parametrize(("options", "chosen"), [
    ([], ["log_2023", "log_2024", "orders", "users"]),
    (["-t", "orders"], ["orders"]),
    (["--table", "orders", "--table=users"], ["orders", "users"]),
    (["--include", r"^log_\d{4}$"], ["log_2023", "log_2024"]),
    (["--include", r"^(?!log_)\w+$"], ["orders", "users"]),
    (["--exclude", "^log_.*"], ["orders", "users"]),
    (["--include", "^log_.*", "--exclude", ".*2023$"], ["log_2024"]),
])
def test_only_chosen_tables_are_repaired(pair, options, chosen):
    tables = ["orders", "users", "log_2023", "log_2024"]
    for table in tables:
        pair.create(ID_AND_TEXT, RIGHT, WRONG, table)
    assert pair.apply(*options).expect(0).verdicts == dict.fromkeys(chosen, "repaired")
    pair.assert_target({table: RIGHT if table in chosen else WRONG for table in tables})


@pytest.mark.parametrize(("name", "options"), [
    ("archive", ["-t", "orders_2024=archive"]),
    ("y2024_orders", ["--rename", r"^(\w+)_(\d+)$=y${2}_$1"]),
    ("Orders_2024", []),
])
@on("postgresql-mariadb")
def test_target_under_another_name(pair, name, options):
    pair.source.create("orders_2024", ID_AND_TEXT, RIGHT)
    pair.target.create(name, ID_AND_TEXT, WRONG)
    assert pair.apply(*options).expect(0).verdicts == {"orders_2024": "repaired"}
    pair.assert_target({name: RIGHT})


@on("sqlite-postgresql")
def test_exact_name_wins_over_another_case(pair):
    pair.source.create("orders", ID_AND_TEXT, RIGHT)
    for name in "ORDERS", "orders":
        pair.target.create(name, ID_AND_TEXT, WRONG)
    pair.apply().expect(0)
    pair.assert_target({"orders": RIGHT, "ORDERS": WRONG})


@on("sqlite-postgresql")
def test_ambiguous_case_is_not_guessed(pair):
    pair.source.create("orders", ID_AND_TEXT, RIGHT)
    for name in "ORDERS", "Orders":
        pair.target.create(name, ID_AND_TEXT, WRONG)
    with pair.unchanged():
        assert pair.apply().verdicts["orders"] in ("missing", "failed")


@on("postgresql")
def test_table_in_another_schema(pair):
    pair.create(ID_AND_TEXT, RIGHT, WRONG)
    pair.execute("CREATE SCHEMA sales", "CREATE TABLE sales.t AS TABLE t",
                 "ALTER TABLE sales.t ADD PRIMARY KEY (id)")
    pair.apply("-t", "sales.t").expect(0)
    assert pair.target.query("TABLE sales.t ORDER BY id") == RIGHT
    pair.assert_target(WRONG)


@on(*SAME)
def test_two_tables_of_one_database(pair):
    pair.target.create("original", ID_AND_TEXT, RIGHT)
    pair.target.create("copy", ID_AND_TEXT, WRONG)
    pair.apply("-t", "original=copy", source=pair.target.url()).expect(0)
    pair.assert_target({"original": RIGHT, "copy": RIGHT})


@on(*SAME)
def test_view_is_read_only_when_named(pair):
    pair.plant_one_of_each()
    pair.execute("CREATE VIEW recent AS SELECT * FROM t WHERE id > 1")
    assert list(pair.diff().tables) == ["t"]
    pair.assert_finds([update(2, "v", table="recent"), insert(3, "recent"), delete(4, "recent")],
                      "-t", "recent", "-k", "id")


@on(*RING)
def test_table_on_one_side_only(pair):
    pair.create(ID_AND_TEXT, RIGHT, WRONG)
    pair.source.create("source_only", ID_AND_TEXT, RIGHT)
    pair.target.create("target_only", ID_AND_TEXT, WRONG)
    assert pair.diff().expect(1).verdicts == {"t": "different", "source_only": "missing"}
    assert pair.apply().expect(1).verdicts == {"t": "repaired", "source_only": "missing"}
    pair.assert_target({"t": RIGHT, "target_only": WRONG})


@on(*SAME)
def test_failing_table_does_not_stop_the_others(pair):
    pair.create("id INTEGER PRIMARY KEY, w INTEGER", [(1, 1)], [(1, 2)], "a_without_v")
    changes = pair.plant_one_of_each()
    result = pair.apply("--where", "v <> ''").expect_error("a_without_v")
    assert result.verdicts == {"a_without_v": "failed", "t": "repaired"}
    assert set(reported(result)) == set(changes)
    pair.assert_target({"t": pair.source.values("t"), "a_without_v": [(1, 2)]})
