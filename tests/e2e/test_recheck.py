"""--recheck: telling lag from damage behind any replicator. The rules themselves, with exact times,
are in tests/unit/key-history-test.c.

A test that needs lag to pass gives a delay that no loaded machine exceeds. It does not wait for
that long, because a key leaves as soon as it is equal."""

import contextlib
import itertools
import signal

import pytest

from support import matrix
from support.background import Background
from support.changes import delete, insert, ordered, reported, update
from support.pair import ID_AND_TEXT
from support.replicator import Replicator, repeating

PATIENT = ("--recheck", "120")
BRIEF = ("--recheck", "0.2")
WAITING = "waiting for"


@matrix.on("postgresql-mariadb")
def test_lasting_differences_are_reported_and_repaired(pair):
    pair.assert_converges(pair.plant_one_of_each(), *BRIEF)


@matrix.on("postgresql-mariadb", "mariadb-sqlite")
@pytest.mark.parametrize("command", ["diff", "apply"])
def test_a_healthy_replicator_raises_no_alarm_and_is_not_overtaken(pair, command):
    with Replicator(pair, 200) as replicator, contextlib.ExitStack() as stack:
        with replicator.paused():
            replicator.write(*range(50))
            stack.enter_context(replicator.writing(pause=0.02))
            run = stack.enter_context(Background(pair, command, *PATIENT))
            run.read_log_until(WAITING)
        result = run.finish().expect(0)
    assert result.verdicts == {"t": "equal"} and not result.rows


def test_all_tables_share_one_wait_and_only_what_lasts_is_written(pair):
    changes = [change for table in "abc" for change in pair.plant_one_of_each(table)]
    result = pair.apply(*BRIEF, "-v").expect(0)
    assert reported(result) == ordered(changes)
    assert result.stderr.count(WAITING) == 1
    pair.assert_equal()


@matrix.on("postgresql")
def test_limits_and_filters_apply_after_the_recheck(pair):
    pair.create(ID_AND_TEXT, [(1, "late"), (2, "late"), (3, "lost")], [(0, "late"), (2, "old")])
    with Background(pair, "apply", "--recheck", "2", "--limit", "1", "--no-delete") as run:
        run.read_log_until(WAITING)
        pair.target.execute("DELETE FROM t", "INSERT INTO t VALUES (1, 'late'), (2, 'late')")
        result = run.finish().expect(0)
    assert reported(result) == [insert(3)]
    pair.assert_equal()


def counting(pair, target_value, table="t"):
    """Keep counting in the source's row 1, and give the target's what `target_value` returns."""
    counts = itertools.count(10)

    def step():
        count = next(counts)
        pair.source.query(f"UPDATE {table} SET v = '{count}' WHERE id = 1")
        pair.target.query(f"UPDATE {table} SET v = '{target_value(count)}' WHERE id = 1")

    return repeating(step, 0.005)


@matrix.on("postgresql-mariadb")
def test_a_row_that_is_never_equal_is_in_flight_if_the_target_follows(pair):
    pair.create(ID_AND_TEXT, [(1, "9")], [(1, "0")])
    with counting(pair, lambda count: count - 5):
        assert pair.diff(*PATIENT).expect(0).verdicts == {"t": "equal"}


@matrix.on("postgresql")
@pytest.mark.parametrize("columns, target_value", [
    (ID_AND_TEXT, lambda count: 5), (ID_AND_TEXT, lambda count: -count),
    ("id INTEGER, v VARCHAR(100)", lambda count: -count)], ids=["stuck", "wrong", "keyless"])
def test_a_busy_row_that_the_target_does_not_follow_is_unsettled(pair, columns, target_value):
    pair.create(columns, [(1, "9")], [(1, "0")])
    with counting(pair, target_value):
        result = pair.diff("--recheck", "1.5").expect(1)
    assert result.verdicts == {"t": "unsettled"} and not result.rows
    assert result.tables["t"]["unsettled"] == 1


@matrix.on("postgresql")
def test_apply_repairs_around_an_unsettled_row(pair):
    pair.create(ID_AND_TEXT, [(1, "9"), (2, "right")], [(2, "wrong")])
    with counting(pair, str):
        result = pair.apply("--recheck", "1.5").expect(1)
    assert result.verdicts == {"t": "unsettled"} and reported(result) == [update(2, "v")]
    pair.assert_target([(2, "right")])


@matrix.on("postgresql")
def test_a_row_that_changes_before_its_repair_is_left_to_the_replicator(pair):
    pair.create(ID_AND_TEXT, [(1, "first"), (2, "lost")])
    pair.target.query("BEGIN; LOCK t IN EXCLUSIVE MODE")
    with Background(pair, "apply", "--recheck", "2") as run:
        run.read_log_until("FOR UPDATE")
        pair.source.execute("UPDATE t SET v = 'second' WHERE id = 1")
        pair.target.query("COMMIT")
        run.read_log_until(WAITING, times=2)
        pair.target.execute("INSERT INTO t VALUES (1, 'second')")
        run.finish().expect(0)
    pair.assert_equal()


def test_copies_of_a_keyless_row_keep_their_own_values(pair):
    pair.create("id INTEGER, v TEXT", [(1, "a"), (1, "b"), (2, "c")], [(2, "c"), (2, "c")])
    result = pair.apply(*BRIEF, "--ignore-columns", "v", "--no-delete").expect(1)
    assert (result.tables["t"]["inserts"], result.tables["t"]["deletes"]) == (2, 1)
    pair.assert_target([(1, "a"), (1, "b"), (2, "c"), (2, "c")])


def test_with_soft_delete(pair):
    pair.create(ID_AND_TEXT, [(1, "a")], [(1, "a", 1), (2, "b", 0)],
                target_columns=f"{ID_AND_TEXT}, gone INTEGER")
    result = pair.apply(*BRIEF, "--soft-delete", "gone").expect(0)
    assert reported(result) == ordered([insert(1), delete(2)])
    pair.assert_target([(1, "a", 0), (2, "b", 1)])


@matrix.on("postgresql")
def test_trouble_during_the_wait_is_never_equal(pair):
    pair.plant_one_of_each()
    with Background(pair, "diff", *PATIENT) as run:
        run.read_log_until(WAITING)
        run.send(signal.SIGINT)
        assert run.finish().expect(2).verdicts == {"t": "failed"}
    with Background(pair, "diff", *PATIENT) as run:
        run.read_log_until(WAITING)
        pair.target.execute("DROP TABLE t")
        assert run.finish().expect(2).verdicts == {"t": "failed"}


@pytest.mark.parametrize("options, words", [
    (("--recheck", "0"), "number of seconds"), (("--recheck", "5m"), "number of seconds"),
    ((*BRIEF, "--replica"), "--replica"), ((*BRIEF, "--two-way"), "--two-way"),
    ((*BRIEF, "--source-snapshot", "now"), "snapshot")])
def test_wrong_uses_are_refused(pair, options, words):
    pair.plant_one_of_each()
    pair.assert_refused("apply", *options, naming=["--recheck", words])
