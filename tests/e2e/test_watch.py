"""tablemend watch, on servers with change logs, behind real replication and a test replicator.

TABLEMEND_SOAK=1000000 makes test_soak write that many changes in each setup. All tests with servers
are one group, so that one worker starts the servers once.
"""

import contextlib
import functools
import os
import shlex
import signal
import time

import pytest

from support import database, examples, program, replication
from support.background import wait_until
from support.changes import delete, insert, ordered, reported, update
from support.matrix import available
from support.pair import ID_AND_TEXT, Pair
from support.proxy import Proxy
from support.replication import Writer
from support.replicator import Replicator
from support.watch import Watch

SOAK = int(os.environ.get("TABLEMEND_SOAK", 0)) or 1500
QUICK = ("--recheck", "0.2")
PATIENT = ("--recheck", "100")  # for tests in which nothing may be confirmed
BOTH_WAYS = ("postgresql-mariadb", "mariadb-postgresql")
ONE_WAY = BOTH_WAYS[0]


def on(*setups, repeats=()):
    """Run a test with the fixture `logged` or `live`. A setup is "engine" or "source-target".
    The `repeats` are left to a complete run."""
    return pytest.mark.parametrize("setup", [
        pytest.param(setup, marks=[pytest.mark.xdist_group("watch"),
                                   *[pytest.mark.complete_run] * (setup in repeats)])
        for setup in available([*setups, *repeats])])


@pytest.fixture(scope="module")
def clusters():
    with contextlib.ExitStack() as stack:
        yield functools.cache(
            lambda engine: stack.enter_context(replication.started(engine, relays=True)))


@pytest.fixture
def logged(clusters, setup, tmp_path):
    """An empty pair without replication. Each side has a change log, unless it is SQLite."""
    def scratch(name, position):
        if name == "sqlite":
            return database.Sqlite(tmp_path / f"{position}.db")
        return database.on_server(clusters(name)[position])

    names = setup.split("-")
    pair = Pair(scratch(names[0], 0), scratch(names[-1], 1), tmp_path)
    yield pair
    for side in pair.sides:
        side.drop()


@pytest.fixture
def live(clusters, setup, tmp_path):
    with contextlib.closing(replication.pair_on(clusters(setup), tmp_path)) as pair:
        pair.start()
        yield pair


def fill(pair, count=5, table="t"):
    rows = [(key, "same") for key in range(count)]
    pair.create(ID_AND_TEXT, rows, rows, table)


@contextlib.contextmanager
def watching(pair, *options, **keywords):
    """A watch whose first status has said that the pair is equal."""
    with Watch(pair, *options, **keywords) as watch:
        assert watch.wait_for("status")["verdict"] == "equal", str(watch)
        yield watch


def write_unlogged(side, statement):
    side.execute("SET sql_log_bin = 0", statement, "SET sql_log_bin = 1")


def count_scans(watch):
    """With -v, each scan of a table is logged."""
    return watch.log.count('info: compared "')


def assert_counts(pair, result, table="t"):
    summary = result.tables[table]
    assert [summary["source_rows"], summary["target_rows"]] == [
        side.query(f"SELECT COUNT(*) FROM {table}")[0][0] for side in pair.sides], str(result)


# Keys from the logs

@on(*BOTH_WAYS, "mysql84-postgresql")
def test_rows_are_confirmed_and_healed_without_a_scan(logged):
    fill(logged)
    with watching(logged, *QUICK, "-v") as watch:
        logged.source.execute("INSERT INTO t VALUES (7, 'new')", "UPDATE t SET id = 8 WHERE id = 0")
        logged.target.execute("UPDATE t SET v = 'wrong' WHERE id = 1")
        watch.wait_for_verdict("different", differing=4)
        assert watch.confirmed == ordered([insert(7), insert(8), delete(0), update(1, "v")])

        logged.target.execute("INSERT INTO t VALUES (7, 'new')")
        assert watch.wait_for("healed")["key"] == {"id": "7"}
        logged.source.execute("DELETE FROM t WHERE id = 2")
        result = watch.gate(signal.SIGTERM).expect(1)
    assert reported(result) == ordered([insert(8), delete(0), update(1, "v"), delete(2)])
    assert_counts(logged, result)
    assert count_scans(watch) == 1 and "warning" not in watch.log


@on(ONE_WAY)
def test_gate_waits_for_rows_in_flight(logged):
    with Replicator(logged, 50) as replicator, watching(logged, *PATIENT, "-vv") as watch:
        with replicator.paused():
            replicator.write(1, 2, 3)
            watch.send()
            watch.wait_for_log("target: SELECT `id`, `n`, `note` FROM", times=10)
        result = watch.finish().expect(0)
    assert result.verdicts == {"t": "equal"} and not watch.confirmed
    logged.assert_equal()


@on(ONE_WAY)
def test_gate_waits_for_changes_that_cancel_out(logged):
    fill(logged)
    changes = ("INSERT INTO t VALUES (7, 'brief')", "DELETE FROM t WHERE id = 7")
    with watching(logged, *PATIENT, "-vv") as watch:
        logged.source.execute(*changes)
        watch.send()
        watch.wait_for_log("waiting for the source's last changes")
        reads = watch.log.count("target: SELECT `id`, `v` FROM")
        logged.target.execute(changes[0])
        watch.wait_for_log("target: SELECT `id`, `v` FROM", times=reads + 5)
        logged.target.execute(changes[1])
        watch.finish().expect(0)


@on(ONE_WAY)
def test_gate_scans_if_a_long_transaction_keeps_the_slot_from_starting(logged):
    fill(logged)
    logged.target.execute("DELETE FROM t WHERE id = 1")
    with contextlib.closing(replication.connect(logged.source)) as session:
        session.cursor().execute("BEGIN; UPDATE t SET v = 'uncommitted'")
        with Watch(logged, *QUICK) as watch:
            wait_until(lambda: logged.source.query("SELECT 1 FROM pg_replication_slots"
                                                   " WHERE database = current_database()"))
            result = watch.gate().expect(1)
    assert reported(result) == [insert(1)] and "a long transaction keeps it" in watch.log


@on(ONE_WAY)
def test_busy_row_that_never_arrives_is_unsettled(logged):
    with Replicator(logged, 5) as replicator, watching(logged, "--recheck", "1") as watch:
        logged.target.execute("UPDATE t SET note = 'wrong' WHERE id = 1")
        with replicator.paused(), replicator.writing([1]):
            watch.wait_for_verdict("unsettled", unsettled=1)
            assert watch.gate().expect(1).verdicts["t"] in ("unsettled", "different")


@on(ONE_WAY)
def test_filters_apply_to_the_keys_of_the_logs(logged):
    fill(logged, 10)
    with watching(logged, *QUICK, "--where", "v <> 'old'", "--source-where", "id < 100",
                  "--no-delete") as watch:
        logged.source.execute("INSERT INTO t VALUES (20, 'old'), (21, 'new'), (100, 'new')",
                              "UPDATE t SET v = 'old' WHERE id = 1", "DELETE FROM t WHERE id = 2")
        watch.wait_for_verdict("different", differing=3)
        logged.source.execute("UPDATE t SET v = 'old' WHERE id = 21")
        watch.wait_for("healed", key={"id": "21"})
        result = watch.gate().expect(1)
    assert watch.confirmed == ordered([insert(21), update(1, "v")])
    assert reported(result) == [update(1, "v")] and result.tables["t"]["left_out"] == 1


@on(*BOTH_WAYS)
def test_keyless_table(logged):
    logged.create("a INTEGER, b VARCHAR(9)", [(1, "x")] * 2, [(1, "x")] * 2)
    with watching(logged, *QUICK) as watch:
        logged.source.execute("INSERT INTO t VALUES (1, 'x'), (1, 'x')")
        watch.wait_for_verdict("different", differing=2)
        logged.execute("UPDATE t SET b = 'y'")
        result = watch.gate().expect(1)
    assert reported(result) == [insert((1, "y"))] * 2


@on(ONE_WAY)
def test_numbers_of_rows_in_a_large_table_are_marked_as_estimates(logged):
    logged.create("id INTEGER PRIMARY KEY")
    logged.source.execute("INSERT INTO t SELECT generate_series(1, 100100)")
    logged.target.execute("INSERT INTO t SELECT seq FROM seq_1_to_100100")
    with watching(logged, *PATIENT, "-v") as watch:
        logged.execute("INSERT INTO t VALUES (0), (-1)", "DELETE FROM t WHERE id = 5")
        result = watch.gate().expect(0)
    assert_counts(logged, result)
    assert result.tables["t"]["rows_estimated"] and count_scans(watch) == 1


# Scans

@on(*BOTH_WAYS)
def test_tables_are_truncated_altered_created_and_dropped(logged):
    fill(logged)
    fill(logged, table="other")
    logged.target.execute("UPDATE other SET v = 'wrong' WHERE id = 1")
    with Watch(logged, *QUICK) as watch:
        watch.wait_for_verdict("different", differing=1)
        logged.target.execute("TRUNCATE t")
        watch.wait_for_verdict("different", differing=6)
        logged.source.execute("TRUNCATE t")
        watch.wait_for_verdict("different", differing=1, equal_tables=1)

        logged.execute("ALTER TABLE t ADD COLUMN w INTEGER")
        for side, value in zip(logged.sides, (1, 2)):
            side.execute(f"INSERT INTO t VALUES (1, 'same', {value})")
        watch.wait_for("row", table="t", change="update")
        assert watch.confirmed.count(update(1, "v", table="other")) == 1

        logged.execute("DROP TABLE other")
        logged.create(ID_AND_TEXT, [(1, "new")], [], "newer")
        result = watch.gate().expect(1)
    assert reported(result) == ordered([update(1, "w"), insert(1, "newer")])
    assert set(result.tables) == {"t", "newer"}


@on("mariadb-postgresql")
def test_statements_and_cascades_lead_to_scans(logged):
    fill(logged)
    logged.create("id INTEGER PRIMARY KEY, up INTEGER,"
                  " FOREIGN KEY (up) REFERENCES t (id) ON DELETE CASCADE", [(9, 1)], [(9, 1)], "c")
    with watching(logged, *QUICK) as watch:
        logged.source.execute("DELETE FROM t WHERE id = 1")
        watch.wait_for("row", table="c")
        logged.source.execute("SET binlog_format = STATEMENT", "UPDATE t SET v = 'x' WHERE id = 2")
        result = watch.gate().expect(1)
    assert reported(result) == ordered([delete(1), delete(9, "c"), update(2, "v")])


@on(ONE_WAY)
def test_periodic_scan_finds_damage_that_no_log_shows(logged):
    fill(logged)
    with watching(logged, *QUICK, "--rescan", "1") as watch:
        write_unlogged(logged.target, "DELETE FROM t WHERE id = 1")
        watch.wait_for_verdict("different")
        write_unlogged(logged.target, "INSERT INTO t VALUES (1, 'same')")
        watch.wait_for_verdict("equal")
        watch.gate().expect(0)


@on(ONE_WAY)
@pytest.mark.parametrize(("where", "words"), [
    ("id IN (SELECT id FROM chosen)", "a filter reads other rows"),
    ("is_chosen(id) AND CURRENT_DATE > '2000-01-01'", "a filter depends on the time")])
def test_gate_scans_if_a_row_can_come_to_pass_the_filter(logged, where, words):
    logged.create(ID_AND_TEXT, [(1, "same")], [(1, "wrong")])
    logged.execute("CREATE TABLE chosen (id INTEGER)")
    body = "RETURN n IN (SELECT id FROM chosen)"
    logged.source.execute(f"CREATE FUNCTION is_chosen(n INTEGER) RETURNS BOOLEAN {body}")
    logged.target.execute(
        f"CREATE FUNCTION is_chosen(n INTEGER) RETURNS BOOLEAN READS SQL DATA {body}")
    with watching(logged, *QUICK, "-t", "t", "--where", where) as watch:
        logged.execute("INSERT INTO chosen VALUES (1)")
        assert reported(watch.gate().expect(1)) == [update(1, "v")]
    assert words in watch.log


@on("postgresql")
def test_ddl_while_the_logs_are_being_opened(logged):
    """A transaction keeps the source's slot from starting, and so the target's too."""
    fill(logged)
    logged.source.execute("ALTER TABLE t ADD w INTEGER")
    with contextlib.closing(replication.connect(logged.source)) as session:
        session.cursor().execute("BEGIN; SELECT pg_current_xact_id()")
        with Watch(logged, *QUICK, "-vv") as watch:
            watch.wait_for_log("CREATE_REPLICATION_SLOT")
            logged.target.execute("ALTER TABLE t ADD w INTEGER")
            session.cursor().execute("COMMIT")
            watch.wait_for_verdict("equal")


@on(ONE_WAY)
def test_gate_sees_what_the_target_does_while_it_waits(logged):
    """The change that the gate waits for comes together with a stray row."""
    fill(logged)
    with watching(logged, *PATIENT, "-vv") as watch:
        logged.source.execute("INSERT INTO t VALUES (7, 'new')")
        watch.send()
        watch.wait_for_log("target: SELECT `id`, `v` FROM", times=10)
        logged.target.execute("INSERT INTO t VALUES (7, 'new'), (1234567890, 'stray')")
        watch.wait_for_log("1234567890")
        logged.target.execute("DELETE FROM t WHERE v = 'stray'")
        watch.finish().expect(0)


@on("postgresql")
def test_gate_cancels_a_periodic_scan(logged):
    """The scans' filter sleeps once the table "slow" has a row."""
    fill(logged)
    logged.execute("CREATE TABLE slow (id INTEGER)",
                   "CREATE FUNCTION passes() RETURNS boolean LANGUAGE sql AS $$ SELECT NOT EXISTS"
                   " (SELECT FROM slow WHERE pg_sleep(1000 * id)::text <> '') $$")
    sleepers = "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
    with watching(logged, *QUICK, "--rescan", "1", "-t", "t", "--where", "passes()") as watch:
        logged.source.execute("INSERT INTO slow VALUES (1)")
        wait_until(lambda: logged.source.query(sleepers))
        assert watch.gate().expect(0).verdicts == {"t": "equal"}


@on("postgresql")
def test_logs_are_read_during_the_first_scan_and_a_signal_waits_for_it(logged, tmp_path):
    """The scan has finished "t", and waits for a lock in the filter of "u"."""
    fill(logged)
    fill(logged, table="u")
    job = tmp_path / "job"
    job.write_text("[table u]\ntarget-where = pg_advisory_xact_lock_shared(1)::text = ''\n")
    logged.target.query("SELECT pg_advisory_lock(1)")
    with Watch(logged, *QUICK, "-v", "--job", job) as watch:
        watch.wait_for_log('compared "t"')
        logged.source.execute("SET synchronous_commit = on", "DELETE FROM t WHERE id = 1")
        [(position,)] = logged.source.query("SELECT pg_current_wal_flush_lsn()")
        wait_until(lambda: logged.source.query(
            "SELECT 1 FROM pg_replication_slots WHERE database = current_database()"
            f" AND confirmed_flush_lsn >= '{position}'"))
        assert not watch.statuses
        watch.send()
        logged.target.query("SELECT pg_advisory_unlock(1)")
        result = watch.finish().expect(1)
    assert reported(result) == [delete(1)] and result.verdicts["u"] == "equal"


@on(ONE_WAY)
def test_falls_back_to_a_scan_when_it_cannot_keep_up(logged):
    fill(logged, 200)
    with watching(logged, *QUICK, "-v", TABLEMEND_PENDING_KEYS="50") as watch:
        logged.source.execute("UPDATE t SET v = 'new'")
        watch.wait_for_log("rows change faster than they can be checked")
        logged.target.execute("UPDATE t SET v = 'new' WHERE id <> 77")
        result = watch.gate().expect(1)
    assert reported(result) == [update(77, "v")] and count_scans(watch) > 1


@on("postgresql-sqlite")
def test_side_without_a_log_is_scanned_at_the_gate(logged):
    fill(logged)
    with watching(logged, *QUICK) as watch:
        assert "as_of" in watch.statuses[0]
        watch.wait_for_log("the target has no usable change log")
        logged.source.execute("UPDATE t SET v = 'new' WHERE id = 1")
        watch.wait_for_verdict("different")
        logged.target.execute("UPDATE t SET v = 'new' WHERE id = 1")
        watch.wait_for_verdict("equal")
        logged.target.execute("DELETE FROM t WHERE id = 2")
        assert reported(watch.gate().expect(1)) == [insert(2)]


@on(*BOTH_WAYS)
def test_start_names_the_missing_grant(logged):
    fill(logged)
    user = logged.source.account("secret", "SELECT ON t")
    with watching(logged, *QUICK, "-t", "t", source=logged.source.url(user, "secret")) as watch:
        result = watch.gate().expect(0)
    assert "the source has no usable change log" in result.stderr and "REPLICATION" in result.stderr


# Servers and signals

@on(*BOTH_WAYS)
def test_restart_of_the_source(logged):
    fill(logged)
    with watching(logged, *QUICK) as watch:
        with logged.source.server.stopped():
            assert "reason" in watch.wait_for_verdict("unsettled")
        logged.source.reconnect()
        logged.source.execute("DELETE FROM t WHERE id = 1")
        watch.wait_for_verdict("different", differing=1)
        logged.source.execute("DELETE FROM t WHERE id = 2")
        assert reported(watch.gate().expect(1)) == [delete(1), delete(2)]


@on("mariadb-postgresql")
def test_gate_never_says_equal_while_the_target_is_down(logged):
    fill(logged)
    with watching(logged, *QUICK) as watch:
        with logged.target.server.stopped():
            watch.wait_for_verdict("unsettled")
        logged.target.reconnect()
        watch.wait_for_verdict("equal")
        with logged.target.server.stopped():
            result = watch.gate()
        logged.target.reconnect()
    assert result.expect(2).verdicts == {"t": "failed"}


@on("postgresql")
def test_idle_watch_holds_no_transaction_and_kill_leaves_nothing(logged):
    fill(logged)
    slots = "SELECT temporary FROM pg_replication_slots WHERE database = current_database()"
    with watching(logged, *QUICK) as watch:
        for side in logged.sides:
            assert side.query(slots) == [(True,)]
            wait_until(lambda: not side.query(
                "SELECT 1 FROM pg_stat_activity WHERE datname = current_database()"
                " AND pid <> pg_backend_pid() AND xact_start IS NOT NULL"))
        watch.send(signal.SIGKILL)
    for side in logged.sides:
        wait_until(lambda: not side.query(slots))
        assert side.tables() == ["t"] and not side.query(
            "SELECT 1 FROM pg_trigger UNION ALL SELECT 1 FROM pg_publication")


def test_second_signal_aborts_the_gate(pair):
    pair.plant_one_of_each()
    with Watch(pair, *PATIENT, "-v") as watch:
        watch.wait_for_log('compared "t"')
        watch.send()
        watch.wait_for_log('compared "t"', times=2)
        time.sleep(1.1)
        result = watch.gate().expect_error("interrupted")
    assert result.verdicts == {"t": "failed"}


# Real replication

@on("postgresql", "mariadb", "mysql84")
def test_replica_under_a_writer(live):
    live.fill(60)
    with watching(live, "--replica", "-t", "t") as watch:
        with Writer(live, 40) as writer:
            if live.target.engine == "mysql":
                live.target.query("SET sql_log_bin = 1")
            live.target.query("UPDATE t SET note = 'wrong' WHERE id = 50")
            watch.wait_for_verdict("different", differing=1)
            wait_until(lambda: writer.writes > 300)
        result = watch.gate().expect(1)
    assert reported(result) == watch.confirmed == [update(50, "note")]
    assert_counts(live, result)


@on("postgresql", "mariadb")
def test_replica_is_repaired_and_a_stopped_one_is_not_equal(live):
    live.fill(5)
    live.target.execute("UPDATE t SET note = 'wrong' WHERE id = 1", "DELETE FROM t WHERE id = 2")
    with Watch(live, "--replica", "--repair", "--wait", "2", "-t", "t") as watch:
        watch.wait_for_verdict("different", differing=2)
        watch.wait_for_verdict("equal")
        live.stop()
        live.source.execute("UPDATE t SET n = 5 WHERE id = 3")
        watch.wait_for_verdict("unsettled")
        live.resume()
        watch.wait_for_verdict("equal")
        watch.gate().expect(0)
    assert watch.confirmed == ordered([update(1, "note"), insert(2)])
    live.catch_up()
    live.assert_equal()


# The soak

def find_differing_keys(pair):
    source, target = (side.values("t") for side in pair.sides)
    return {(str(row[0]),) for row in (source - target) + (target - source)}


def run_soak_round(pair, replicator, faults):
    """The watch starts under the writer, and its gate comes while changes are still in flight."""
    with contextlib.ExitStack() as writer:
        writer.enter_context(replicator.writing(count=20))
        with Watch(pair, "--recheck", "5") as watch:
            watch.wait_for("status")
            start, changes = replicator.writes, min(SOAK // 2, 50_000)
            for planted in range(faults):
                wait_until(lambda: replicator.writes >= start + changes * planted // faults)
                replicator.write_random(drop=True)
            wait_until(lambda: replicator.writes >= start + changes)
            writer.close()
            result = watch.gate()
    replicator.drain()
    differing = find_differing_keys(pair)
    assert differing == {(str(key),) for key in replicator.dropped}
    result.expect(1 if differing else 0)
    assert {change.key for change in reported(result)} == differing, str(result)
    assert {change.key for change in watch.confirmed} == differing, str(watch)


@on(ONE_WAY, repeats=BOTH_WAYS[1:])
def test_soak(logged):
    """The replicator loses changes in every other round, which apply then repairs."""
    with Replicator(logged, max(SOAK // 50, 300), delay=0.05) as replicator:
        while replicator.writes < SOAK:
            run_soak_round(logged, replicator, faults=0)
            run_soak_round(logged, replicator, faults=10)
            logged.apply().expect(0)
            replicator.dropped.clear()


# Repairs

@on(ONE_WAY)
def test_repair_keeps_to_the_limit_on_deletes_over_many_rounds(logged, tmp_path):
    fill(logged, 9)
    with watching(logged, *QUICK, "--repair", "--max-deletes", "2", "--undo", tmp_path / "undo") \
            as watch:
        for key in 1, 2:
            logged.source.execute(f"DELETE FROM t WHERE id = {key}")
            watch.wait_for("healed", key={"id": str(key)})
        logged.assert_equal()
        logged.execute("ALTER TABLE t ADD COLUMN w INTEGER")
        with logged.unchanged(logged.target):
            logged.source.execute("DELETE FROM t WHERE id = 3")
            watch.wait_for_log("would lose 3 rows")
            result = watch.gate().expect(2)
    assert "--max-deletes" in result.tables["t"]["error"]
    assert len(list((tmp_path / "undo").glob("*.sql"))) == 2


@on("mariadb-postgresql")
def test_repair_writes_only_lasting_differences(logged):
    with Replicator(logged, 200, delay=0.05) as replicator, \
            watching(logged, "--recheck", "5", "--repair") as watch:
        with replicator.writing():
            replicator.write(7, drop=True)
            watch.wait_for("healed", key={"id": "7"})
        replicator.write(8, drop=True)
        watch.gate().expect(0)
        replicator.drain()
    assert {change.key for change in watch.confirmed} == {("7",), ("8",)}
    logged.assert_equal()


def test_repair_refuses_to_empty_the_target(pair):
    fill(pair)
    with watching(pair, *QUICK, "--repair") as watch, pair.unchanged(pair.target):
        pair.source.execute("DELETE FROM t")
        watch.gate().expect_error("its source is empty")


# Options and output

def test_metrics_follow_the_status_and_options_come_from_a_job_file(pair, tmp_path):
    metrics, job = tmp_path / "shop.prom", tmp_path / "job"
    job.write_text(f"[tablemend]\nrecheck = 0.1\nrescan = 1\nmetrics = {metrics}\n")

    def differing():
        return [line.split()[-1] for line in metrics.read_text().splitlines()
                if line.startswith("tablemend_") and "differing" in line]

    fill(pair)
    with watching(pair, "--job", job) as watch:
        assert differing() == ["0"]
        pair.target.execute("DELETE FROM t WHERE id < 2")
        watch.wait_for_verdict("different", differing=2)
        assert differing() == ["2"]
        pair.target.execute("DELETE FROM t WHERE id = 2")
        watch.gate().expect(1)
    assert differing() == ["3"]


@pytest.mark.parametrize(("options", "words"), [
    ((), "needs --replica or --recheck"),
    ((*QUICK, "--limit", "1"), "watch does not take --limit"),
    ((*QUICK, "--two-way"), "watch does not take --two-way"),
    ((*QUICK, "--source-snapshot", "now"), "watch does not take --source-snapshot"),
    ((*QUICK, "--undo", "undo"), "--undo needs --repair"),
    ((*QUICK, "--target", "other.db"), "one target"),
])
def test_refused_options(pair, options, words):
    pair.run("watch", *options).expect_error(words)


def test_diff_does_not_take_repair(pair):
    program.run("diff", "--repair", *(side.url() for side in pair.sides)).expect_error("--repair")


# Shards

MERGE = ("--rename", r"^t_\d$=t")


@pytest.fixture
def second_source(logged, clusters, setup):
    """A database on another server than the pair's source."""
    other = database.on_server(clusters(setup.split("-")[0])[1])
    yield other
    other.drop()


@on(*BOTH_WAYS)
def test_log_of_every_shard_is_followed(logged, second_source):
    logged.source.create("t_0", ID_AND_TEXT, [(0, "same")])
    logged.source.create("t_1", "v VARCHAR(100), id INTEGER PRIMARY KEY", [("same", 1)])
    second_source.create("t_2", ID_AND_TEXT, [(2, "same")])
    logged.target.create("t", ID_AND_TEXT, [(key, "same") for key in range(3)])
    with watching(logged, *QUICK, *MERGE, "-v", "--source", second_source.url()) as watch:
        logged.source.execute("UPDATE t_1 SET v = 'new'")
        second_source.execute("DELETE FROM t_2", "INSERT INTO t_2 VALUES (5, 'new')")
        result = watch.gate().expect(1)
    assert reported(result) == ordered([update(1, "v"), delete(2), insert(5)])
    assert count_scans(watch) == 1 and "change log" not in watch.log, str(watch)


@on(ONE_WAY)
def test_shards_come_and_go(logged, second_source):
    logged.source.create("t_0", ID_AND_TEXT, [(0, "same")])
    second_source.create("t_1", ID_AND_TEXT, [(1, "same")])
    logged.target.create("t", ID_AND_TEXT, [(0, "same"), (1, "same")])
    with watching(logged, *QUICK, *MERGE, "--repair", "--source", second_source.url()) as watch:
        second_source.execute("CREATE TABLE t_2 (LIKE t_1 INCLUDING ALL);"
                              " INSERT INTO t_2 VALUES (2, 'new')")
        wait_until(lambda: len(logged.target.values("t")) == 3)
        second_source.execute("DROP TABLE t_1")
        assert "is gone" in watch.gate().expect(2).stderr
    logged.assert_target([(0, "same"), (1, "same"), (2, "new")])


@on(ONE_WAY)
def test_key_that_enters_a_second_shard(logged):
    logged.source.create("t_0", ID_AND_TEXT, [(0, "same")])
    logged.source.create("t_1", ID_AND_TEXT)
    logged.target.create("t", ID_AND_TEXT, [(0, "same")])
    with watching(logged, *QUICK, *MERGE) as watch:
        logged.source.insert("t_1", [(0, "same")])
        assert '"t_0" and "t_1"' in watch.gate().expect(2).stderr


# The manual's examples

@pytest.fixture
def shell(logged, tmp_path):
    made = examples.Shell(tmp_path)
    made.names = {"mysql://old/shop": logged.source.url(),
                  "postgresql://new/shop": logged.target.url()}
    return made


@on("mariadb-postgresql")
def test_example_of_the_manual(logged, shell):
    logged.create("id INTEGER PRIMARY KEY, status VARCHAR(9)", [(1, "new"), (2, "paid")],
                  [(1, "new"), (2, "new")], "orders")
    [transcript] = examples.in_manual()["tablemend-watch.7"]
    shell.run(transcript, 1)


@on("mariadb-postgresql")
def test_cutover_recipe(logged, shell, tmp_path):
    """The last write before the stop reaches the target only after the signal."""
    fill(logged, 2, "orders")
    script, transcript = examples.in_manual()["tablemend-recipes.7: CUT OVER TO A NEW DATABASE"]
    shell.write("cutover.sh", script)
    source, target = (shlex.join(side.server.client_command(side.name)) for side in logged.sides)
    last_write = "echo \"INSERT INTO orders VALUES (2, 'last')\""
    shell.variables = {"MYSQL_PWD": logged.source.server.password,
                       "PGPASSWORD": logged.target.server.password}
    shell.install("app-stop-writes",
                  f"{last_write} | {source}; (sleep 1; {last_write} | {target}) &")
    shell.install("app-stop-replicator", "true")
    shell.install("app-use-new-database", "touch switched")
    shell.run(transcript, 0, 0)
    assert (tmp_path / "switched").exists()
    logged.assert_equal()


# Converted and masked tables

@on(*BOTH_WAYS)
def test_converted_columns_are_followed_by_the_logs(logged):
    logged.create("id INTEGER PRIMARY KEY, n INTEGER, v VARCHAR(9)", [(1, 100, "a")], [(1, 1, "A")])
    options = ("--source-expr", "n=n / 100.0", "--target-expr", "v=lower(v)")
    with watching(logged, *QUICK, "-v", *options) as watch:
        logged.source.execute("UPDATE t SET n = 200")
        watch.wait_for_verdict("different", differing=1)
        logged.target.execute("UPDATE t SET n = 2")
        watch.wait_for("healed")
        assert count_scans(watch) == 1


@on(ONE_WAY)
def test_a_converted_key_is_left_to_the_scans(logged):
    logged.create(ID_AND_TEXT, [(1, "a")], [(101, "a")])
    with watching(logged, *QUICK, "--source-expr", "id=id + 100") as watch:
        logged.source.execute("UPDATE t SET v = 'b'")
        assert reported(watch.gate().expect(1)) == [update(101, "v")]
        assert "its key is converted" in watch.log


@on(ONE_WAY, repeats=BOTH_WAYS[1:])
def test_the_log_of_a_masked_source_is_not_read(logged):
    logged.create(ID_AND_TEXT, [(1, "private")], [(1, "-")])
    replies = []
    with (Proxy(logged.source.server, on_reply=replies.append) as proxy,
          watching(logged, *QUICK, "--mask", "v=value:-",
                   source=proxy.plain_url(logged.source)) as watch):
        logged.source.execute("INSERT INTO t VALUES (2, 'private')")
        assert reported(watch.gate().expect(1)) == [insert(2)]
    assert b"private" not in b"".join(replies)
