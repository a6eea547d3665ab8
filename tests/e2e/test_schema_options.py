"""--schema with the other options: each works, or is refused before anything is changed."""

import pytest

from support import schema
from support.matrix import RING, SAME, on
from support.schema import by_script_and_by_apply, drifts, reason, rows

ID = "id INTEGER PRIMARY KEY"


def create_tables(pair):
    """A new table, and a table with a new column."""
    columns, values = f"{ID}, n INTEGER NOT NULL, secret TEXT", [(1, 1, "s"), (2, 2, "s")]
    pair.source.create("fresh", columns, values)
    pair.create(columns, values, [(1,), (2,)], target_columns=ID)


@on(*RING)
def test_schema_only_leaves_the_rows(pair):
    create_tables(pair)
    for result in by_script_and_by_apply(pair, option="--schema-only"):
        assert rows(pair.target, "fresh", "*") == []
        assert rows(pair.target, "t", "*") == [(1, None, None), (2, None, None)]
        assert "2 rows with NULL" in reason(result, "t", "null", "n")
    assert set(result.verdicts.values()) == {"ready"}
    pair.apply("--schema").expect(0)
    assert schema.required(pair.target, "t") == {"id", "n"}
    pair.plan("--schema-only").expect(0)
    assert "The schema needs no changes" in pair.script.read_text()


def test_only_apply_creates_a_missing_file(pair, tmp_path):
    pair.source.create("t", ID, [(1,)])
    missing = tmp_path / "missing.db"
    pair.plan("--schema", target=missing).expect(1)
    pair.apply(target=missing).expect_error("No such file")
    pair.apply("--schema", "--where", "typo = 1", target=missing).expect_error("typo")
    pair.apply("--schema", source=missing).expect_error("No such file")
    pair.apply("--schema", target=missing / "deeper.db").expect_error("deeper.db")
    assert not missing.exists()
    pair.apply("--schema", target=missing).expect(0)
    pair.diff(target=missing).expect(0)
    pair.replay()
    pair.assert_equal()


@on(*RING)
def test_clone_of_a_snapshot(pair):
    create_tables(pair)
    pair.apply("--schema", "--source-snapshot", "now", "--jobs", "1").expect(0)
    pair.assert_equal()


@pytest.mark.parametrize("option", [("--undo", "undo"), ("--two-way",),
                                    ("--target-snapshot", "now"), ("--syncpoint", "auto")])
def test_refused_options(pair, option, tmp_path):
    create_tables(pair)
    pair.assert_refused("apply", "--schema", *option, naming=["schema", option[0]], cwd=tmp_path)


def test_only_the_dialect_of_the_target_alters_it(pair):
    create_tables(pair)
    pair.assert_refused("plan", "--schema", "--dialect", "postgresql",
                        naming=["schema cannot be changed", "--dialect"])
    pair.plan("--schema", "--dialect", "sqlite").expect(1)
    pair.replay()
    pair.assert_equal()


def test_wrong_options_change_nothing(pair):
    create_tables(pair)
    pair.assert_refused("diff", "--schema", naming=["does not take"])
    pair.assert_refused("apply", "--schema", "--key", "typo", naming=["typo"])
    pair.assert_refused("apply", "--schema", "-t", "fresh=x", "-t", "t=x", naming=["both"])
    pair.assert_refused("apply", "--schema-only", "--backup-as", "%_old", naming=["no use"])


@pytest.mark.parametrize("option", [("--columns", "n"), ("--ignore-columns", "secret")])
def test_columns_that_are_left_out_are_not_added(pair, option):
    create_tables(pair)
    for _ in by_script_and_by_apply(pair, *option):
        assert rows(pair.target, "t", "*") == rows(pair.target, "fresh", "*") == [(1, 1), (2, 2)]


@on(*SAME)
def test_filter_may_name_a_new_column(pair):
    create_tables(pair)
    for result in by_script_and_by_apply(pair, "--where", "n = 2"):
        assert rows(pair.target, "fresh", "id") == [(2,)]
        assert rows(pair.target, "t", "id, n") == [(1, None), (2, 2)]
        assert set(drifts(result, "refused")) == {("t", "null", "n")}


def test_backup_and_checkpoint(pair, tmp_path):
    create_tables(pair)
    for _ in by_script_and_by_apply(pair, "--backup-as", "%_old", "--checkpoint", tmp_path / "c"):
        assert set(pair.target.tables()) == {"fresh", "t", "t_old"}
        assert rows(pair.target, "t_old", "id, n") == [(1, None), (2, None)]
        pair.assert_equal()


@on("postgresql", "postgresql-sqlite")
def test_other_schemas_and_awkward_names(pair):
    """Both tables have an index of one name, which the target has given to a table."""
    name = "a\"; b'\\ é"
    pair.source.execute("CREATE SCHEMA sales", "CREATE TABLE sales.t (v integer)",
                        "CREATE INDEX taken ON sales.t (v)", "INSERT INTO sales.t VALUES (1)")
    pair.source.create(name, 'id serial PRIMARY KEY, ":x;\n$1" text')
    pair.source.insert(name, [("v",)], '":x;\n$1"')
    pair.source.execute('CREATE INDEX taken ON "a""; b\'\\ é" (":x;\n$1")')
    pair.target.create("taken", ID)
    for _ in by_script_and_by_apply(pair):
        assert rows(pair.target, name, "*") == [(1, "v")]
        assert set(drifts(pair.diff().expect(0))) == {("taken", "table", "taken")}


@on("sqlite-postgresql")
def test_name_that_the_target_would_cut_is_refused(pair):
    pair.source.create("t", f"{ID}, {'c' * 64} TEXT")
    result = pair.apply("--schema").expect(1)
    assert "63 bytes" in reason(result, "t", "table", "t") and not pair.target.tables()


@on("postgresql")
def test_account_that_may_not_alter_fails_only_those_tables(pair):
    create_tables(pair)
    pair.create(ID, [(1,)], table="plain")
    user = pair.target.account("secret word", "ALL ON ALL TABLES IN SCHEMA public")
    result = pair.apply("--schema", target=pair.target.url(user, "secret word")).expect(2)
    assert result.verdicts == {"fresh": "failed", "t": "failed", "plain": "repaired"}
    assert not drifts(result, "planned", "done")
