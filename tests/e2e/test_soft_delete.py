"""--soft-delete: marked rows count as absent, and a repair writes the mark."""

import pytest

from support import matrix, undo
from support.changes import delete, insert, ordered, reported, update
from support.pair import BISECT, ID_AND_TEXT

SOFT = ("--soft-delete", "gone")
PAST = "2001-02-03 04:05:06"
SOURCE_ROWS = [(1, "same"), (2, "right"), (3, "absent"), (5, "back"), (6, "back")]
CHANGES = [update(2, "v"), insert(3), delete(4), insert(5), insert(6)]


def plant(pair, declared="BOOLEAN NOT NULL", live=False, marked=True, key=ID_AND_TEXT):
    """Row 7 is rightly marked. Rows 5 and 6 are wrongly marked, and 6 is also out of date."""
    pair.create(key, SOURCE_ROWS,
                [(1, "same", live), (2, "wrong", live), (4, "surplus", live), (5, "back", marked),
                 (6, "old", marked), (7, "deleted", marked)],
                target_columns=f"{key}, gone {declared}")


def rows_where(pair, condition):
    return sorted(tuple(row) for row in pair.target.query(f"SELECT id, v FROM t WHERE {condition}"))


def assert_repaired(pair, is_live):
    assert rows_where(pair, is_live) == SOURCE_ROWS
    assert rows_where(pair, f"NOT ({is_live})") == [(4, "surplus"), (7, "deleted")]


MARKS = [
    ("mariadb-postgresql", "BOOLEAN DEFAULT TRUE", None, True, "gone IS NOT TRUE"),
    ("postgresql", "timestamptz", None, PAST, "gone IS NULL"),
    ("sqlite-postgresql", "varchar(5)", "false", "true", "gone = 'false'"),
    ("postgresql-mariadb", "INTEGER NOT NULL", 0, 1700000000, "gone = 0"),
    ("mariadb", "DATETIME NOT NULL", "0000-00-00", PAST, "YEAR(gone) = 0"),
    ("sqlite-mariadb", "BIT(1) NOT NULL", 0, 1, "gone = 0"),
    ("mysql84", "TIMESTAMP(6) NULL", None, PAST, "gone IS NULL"),
    ("sqlite", "DATETIME", None, PAST, "gone IS NULL"),
    ("sqlite", "BOOLEAN", "f", "t", "gone IN (0, 'f')"),
]


@pytest.mark.parametrize("pair, declared, live, marked, is_live",
                         [case for case in MARKS if matrix.available([case[0]])], indirect=["pair"])
def test_each_kind_of_mark_is_set_cleared_and_undone(pair, declared, live, marked, is_live):
    plant(pair, declared, live, marked)
    damaged = pair.target.snapshot()
    assert reported(pair.diff(*SOFT, *BISECT).expect(1)) == ordered(CHANGES)
    for command in "plan", "apply":
        result = undo.repair(pair, command, *SOFT, "--undo", undo.directory(pair))
        assert reported(result) == ordered(CHANGES)
        assert_repaired(pair, is_live)
        pair.assert_clean(*SOFT)
        undo.assert_restores(pair, damaged)
        for script in undo.scripts(pair):
            script.unlink()


@matrix.on("postgresql", "mariadb")
def test_many_rows_take_the_faster_statements(pair):
    pair.create(ID_AND_TEXT, [(key, "new") for key in range(20, 300)],
                [(key, "new", key >= 20) for key in range(40)],
                target_columns=f"{ID_AND_TEXT}, gone BOOLEAN NOT NULL")
    pair.apply(*SOFT, "--summary").expect(0)
    pair.assert_target([(key, "new", key < 20) for key in range(300)])


def test_a_table_without_the_column_is_repaired_but_loses_no_row(pair):
    plant(pair)
    pair.plant_one_of_each("plain")
    before = pair.target.values("plain")
    for command in "plan", "apply":
        result = pair.run(command, *SOFT).expect(2)
        assert '"plain" would lose 1 row, as it has no column "gone"' in result.stderr
    assert pair.target.values("plain") == before
    pair.apply("--table", "plain", "--no-insert", "--no-update").expect(1)
    assert '"plain" has no column "gone"' in pair.apply(*SOFT).expect(0).stderr
    assert_repaired(pair, "NOT gone")
    assert pair.target.values("plain") == pair.source.values("plain")


@matrix.on("postgresql-sqlite")
def test_the_sources_own_marks_count_too(pair):
    pair.create(f"{ID_AND_TEXT}, gone {{timestamp}}",
                [(1, "a", None), (2, "b", PAST), (3, "c", PAST), (4, "d", PAST), (5, "e", None)],
                [(1, "a", None), (2, "other", "2002-01-01"), (3, "c", None), (5, "e", PAST)])
    assert reported(pair.apply(*SOFT).expect(0)) == ordered([delete(3), insert(5)])
    assert rows_where(pair, "gone IS NULL") == [(1, "a"), (5, "e")]
    assert rows_where(pair, "gone IS NOT NULL") == [(2, "other"), (3, "c")]


def test_the_limits_on_deletes_apply_to_marks(pair):
    plant(pair)
    pair.assert_refused("apply", *SOFT, "--max-deletes", "0", naming=["would lose 1 row"])
    pair.apply(*SOFT, "--no-delete", "--no-insert").expect(1)
    assert rows_where(pair, "NOT gone") == [(1, "same"), (2, "right"), (4, "surplus")]


def test_a_backup_has_the_marked_rows_and_other_tenants_are_left_alone(pair):
    plant(pair)
    pair.target.insert("t", [(100, "theirs", False)])
    pair.apply(*SOFT, "--target-where", "id < 100", "--backup-as", "saved").expect(0)
    assert pair.target.query("SELECT count(*), sum(gone) FROM saved") == [(6, 3)]
    assert rows_where(pair, "NOT gone") == SOURCE_ROWS + [(100, "theirs")]


@matrix.on("sqlite", "postgresql")
def test_a_stale_script_does_not_mark_or_overwrite(pair):
    plant(pair)
    pair.plan(*SOFT).expect(1)
    pair.target.execute("UPDATE t SET gone = FALSE WHERE id = 6")
    assert pair.target.replay(pair.script).returncode != 0
    assert rows_where(pair, "id = 6") == [(6, "old")]


@matrix.on("postgresql")
def test_marking_needs_no_delete_and_leaves_the_children(pair):
    plant(pair)
    pair.target.create("child", "id INTEGER PRIMARY KEY REFERENCES t ON DELETE CASCADE", [(4,)])
    user = pair.target.account("secret", "SELECT, INSERT, UPDATE ON t", "SELECT ON child")
    pair.apply(*SOFT, "-t", "t", target=pair.target.url(user, "secret")).expect(0)
    assert_repaired(pair, "NOT gone")
    pair.assert_target({"child": [(4,)]})


def test_the_triggers_that_matter_are_those_on_updates(pair):
    pair.create(ID_AND_TEXT, [(1, "a")], [(1, "a", 0), (2, "b", 0)],
                target_columns=f"{ID_AND_TEXT}, gone BOOLEAN")
    pair.target.execute("CREATE TRIGGER on_update AFTER UPDATE ON t BEGIN SELECT 1; END")
    pair.assert_refused("apply", *SOFT, naming=["on_update"])
    pair.target.execute("DROP TRIGGER on_update",
                        "CREATE TRIGGER on_delete AFTER DELETE ON t BEGIN SELECT 1; END")
    pair.apply(*SOFT).expect(0)


@matrix.on("sqlite", "postgresql")
def test_marks_free_and_take_the_values_of_a_partial_unique_index(pair):
    pair.create(ID_AND_TEXT, [(1, "x"), (3, "y"), (5, "p"), (6, "q")],
                [(1, "x", True), (2, "x", False), (4, "y", False), (5, "q", True), (6, "p", False)],
                target_columns=f"{ID_AND_TEXT}, gone BOOLEAN NOT NULL")
    pair.target.execute("CREATE UNIQUE INDEX live ON t (v) WHERE NOT gone")
    undo.assert_round_trip(pair, *SOFT, equal=False)
    pair.apply(*SOFT).expect(0)
    assert rows_where(pair, "NOT gone") == [(1, "x"), (3, "y"), (5, "p"), (6, "q")]


@matrix.on("postgresql", "mariadb")
def test_a_marked_row_keeps_its_unique_values(pair):
    columns = f"{ID_AND_TEXT} UNIQUE"
    pair.create(columns, [(1, "b"), (2, "a")], [(1, "a", True), (2, "b", False)],
                target_columns=f"{columns}, gone BOOLEAN NOT NULL")
    pair.apply(*SOFT).expect(0)
    pair.assert_target([(1, "b", False), (2, "a", False)])
    pair.source.execute("UPDATE t SET id = 3 WHERE id = 2")
    pair.assert_refused("apply", *SOFT, naming=["unique"])


@matrix.on("postgresql")
def test_a_key_may_have_several_marked_rows(pair):
    pair.create(ID_AND_TEXT, [(1, "new"), (3, "new")],
                [(1, "a", PAST), (1, "b", PAST), (2, "a", PAST), (2, "b", None), (3, "a", PAST),
                 (3, "b", None)], target_columns="id INTEGER NOT NULL, v TEXT, gone timestamp")
    undo.assert_round_trip(pair, *SOFT, equal=False)
    pair.apply(*SOFT).expect(0)
    assert rows_where(pair, "gone IS NULL") == [(1, "new"), (3, "new")]
    assert rows_where(pair, "gone IS NOT NULL") == [
        (1, "a"), (1, "b"), (2, "a"), (2, "b"), (3, "a")]


@matrix.on("sqlite", "mariadb")
def test_a_table_without_a_key(pair):
    pair.create("id INTEGER, v VARCHAR(9)", [(1, "a"), (1, "a"), (2, "new"), (3, "c")],
                [(1, "a", 0), (2, "old", 0), (2, "old", 0), (3, "c", 1)],
                target_columns="id INTEGER, v VARCHAR(9), gone INTEGER")
    undo.assert_round_trip(pair, *SOFT, commands=["apply"], equal=False)
    pair.apply(*SOFT).expect(0)
    pair.assert_target([(1, "a", 0), (1, "a", 0), (2, "new", 0), (2, "old", 1), (2, "old", 1),
                        (3, "c", 0)])
    pair.target.insert("t", [(1, "a", 0)])
    pair.assert_refused("apply", *SOFT, naming=["only some copies", "--key"])


@matrix.on("sqlite", "postgresql", "mariadb")
def test_a_text_that_is_no_mark_does_not_pass_for_a_live_row(pair):
    pair.create(f"{ID_AND_TEXT}, gone VARCHAR(9)", [(1, "a", "")], [(1, "a", "deleted")])
    pair.assert_refused("diff", *SOFT, naming=["'deleted'", "marks a row"])


@matrix.on("mariadb")
def test_parents_and_children_are_marked_and_brought_back(pair):
    child = "id INTEGER PRIMARY KEY, p INTEGER, FOREIGN KEY (p) REFERENCES p (id) ON DELETE CASCADE"
    pair.create(ID_AND_TEXT, [(1, "a"), (3, "c")], [(1, "a", 1), (2, "b", 0)], "p",
                f"{ID_AND_TEXT}, gone INTEGER")
    pair.create(child, [(1, 1), (5, 3)], [(2, 2, 0), (5, 2, 1)], "c", f"{child}, gone INTEGER")
    pair.source.execute("ALTER TABLE p ADD n INTEGER", "UPDATE p SET n = 4")
    pair.apply(*SOFT, "--schema").expect(0)
    pair.assert_target({"p": [(1, "a", 0, 4), (2, "b", 1, None), (3, "c", 0, 4)],
                        "c": [(1, 1, 0), (2, 2, 1), (5, 3, 0)]})


@matrix.on("postgresql")
def test_a_cycle_among_rows_that_come_back(pair):
    columns = "id INTEGER PRIMARY KEY, v BOOLEAN NOT NULL UNIQUE"
    pair.create(columns, [(1, True), (2, False)], [(1, False, True), (2, True, True)],
                target_columns=f"{columns}, gone BOOLEAN")
    undo.assert_round_trip(pair, *SOFT, equal=False)
    pair.apply(*SOFT).expect(0)
    assert pair.target.query("SELECT * FROM t ORDER BY id") == [(1, True, False), (2, False, False)]


@matrix.on("postgresql")
def test_wrong_uses_are_refused(pair):
    plant(pair, "timestamp NOT NULL", PAST, PAST)
    pair.target.execute("ALTER TABLE t ADD bytes bytea")
    for options, words in [(("--soft-delete", "gon"), 'did you mean "gone"'),
                           (("--soft-delete", "bytes"), "a mark is a boolean"),
                           (SOFT, "never NULL"),
                           ((*SOFT, "--key", "id,gone"), "--key"),
                           ((*SOFT, "--two-way"), "--two-way"),
                           ((*SOFT, "--replica"), "--recheck")]:
        pair.assert_refused("apply", *options, naming=[words])
