"""--replica without locks on the source: on a replica that stays behind, and for tables and
accounts that need special care.

TABLEMEND_LAG sets the lag in seconds. TABLEMEND_SOAK_ROUNDS runs the tests of lag in every setup,
and sets how often they damage and repair the replica. Add -s to see how long the runs take.
"""

import contextlib
import os
import random
import re
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import replication, servers
from support.background import Background, wait_until
from support.changes import delete, insert, ordered, reported, update
from support.replication import Writer
from test_replicas import ALL, BINLOG, WRITE, assert_repaired, damage_target, on
from test_replicas import clusters  # noqa: F401

LAG = int(os.environ.get("TABLEMEND_LAG", 2))
ROUNDS = int(os.environ.get("TABLEMEND_SOAK_ROUNDS", 1))
SEED = int(os.environ.get("TABLEMEND_SEED", 0))
KEYS = 40
ROWS = {"rows": True}
MIXED = {"rows": False}


def in_soak_everywhere(**setups):
    """As on(), but a soak runs the test in every setup."""
    everywhere = {"postgresql": [{}], "mariadb": [ROWS, MIXED], "mysql84": [ROWS, MIXED]}
    return on(**(everywhere if "TABLEMEND_SOAK_ROUNDS" in os.environ else setups))


@pytest.fixture
def live(clusters, engine, setup, tmp_path):  # noqa: F811
    """A replica without lag. On MySQL and MariaDB, {"rows": False} gives a mixed log."""
    with contextlib.closing(replication.pair_on(clusters(engine), tmp_path)) as pair:
        pair.start(**setup)
        if setup.get("rows") is False:
            pair.source.query("SET GLOBAL binlog_format = MIXED")
        yield pair


@contextlib.contextmanager
def repeating(live, *statements, pause=0.005):
    """Run the statements on the source, again and again, during the block."""
    def run():
        with contextlib.closing(replication.connect(live.source)) as session:
            while True:
                for statement in statements:
                    session.cursor().execute(statement)
                    has_begun.set()
                    time.sleep(pause)
                if is_stopping.is_set():
                    return

    has_begun, is_stopping = threading.Event(), threading.Event()
    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(run)
        try:
            has_begun.wait(10)
            yield
        finally:
            is_stopping.set()
    job.result()


@contextlib.contextmanager
def lagging(live):
    """The replica is LAG seconds behind during the block, as another table takes writes."""
    live.source.query("UPDATE pulse SET beat = 0")
    with live.delayed(LAG), repeating(live, "UPDATE pulse SET beat = beat + 1", pause=0.05):
        yield


def timed(command, *options, **keywords):
    start = time.monotonic()
    result = command("--exclude", "pulse", *options, **keywords)
    print(f"\n{command.__name__} took {time.monotonic() - start:.1f} s: {result.verdicts}")
    return result


@on(postgresql=[{}], mariadb=[{"rows": False, "gtid": False}])
def test_an_idle_table_is_repaired_without_locks(live):
    live.fill(2)
    live.target.execute("UPDATE t SET note = 'wrong' WHERE id = 0", "DELETE FROM t WHERE id = 1",
                        "INSERT INTO t VALUES (9, 0, 'surplus')")
    reader = live.source.account("secret", "SELECT ON t")
    if live.source.server.name == "mariadb":
        live.source.query(f"GRANT BINLOG MONITOR ON *.* TO {reader}")
    with lagging(live):
        result = timed(live.apply, "-vv", "-t", "t", source=live.source.url(reader, "secret"))
    assert reported(result.expect(0)) == ordered([update(0, "note"), insert(1), delete(9)])
    assert not re.search("FOR SHARE|SHARE MODE", result.stderr)
    if live.source.engine != "postgresql":
        announcement = result.stderr.index(f"deliberately delayed by {LAG} s")
        assert announcement < result.stderr.index('compared "t"')
    assert_repaired(live)


@in_soak_everywhere(mariadb=[MIXED], mysql84=[ROWS])
def test_healthy_busy_rows_are_equal(live, setup):
    live.fill(KEYS + 2)
    comes_and_goes = [f"DELETE FROM t WHERE id = {KEYS}",
                      f"INSERT INTO t VALUES ({KEYS}, 0, 'first')"]
    counts = f"UPDATE t SET n = n + 1 WHERE id = {KEYS + 1}"
    with (lagging(live), Writer(live, KEYS), repeating(live, *comes_and_goes, pause=0.1),
          repeating(live, counts)):
        time.sleep(LAG)
        for command in live.diff, live.apply:
            result = timed(command, "-vv")
            assert not result.rows and not WRITE.search(result.stderr)
            # Without locks, a loaded machine may take too few samples of a mixed log's rows.
            may_be_unsettled = command == live.diff and setup == MIXED
            assert result.verdicts["t"] in ["equal", *["unsettled"] * may_be_unsettled], str(result)
    assert_repaired(live)


@in_soak_everywhere(postgresql=[{}], mariadb=[MIXED], mysql84=[ROWS])
def test_damaged_busy_rows_are_repaired(live):
    live.fill(KEYS + 3)
    live.source.query("DELETE FROM t WHERE id < 10")
    live.catch_up()
    writer = Writer(live, KEYS, SEED)
    busy, missing, idle = range(KEYS, KEYS + 3)
    counts = f"UPDATE t SET n = n + 1 WHERE id IN ({busy}, {missing})"
    for _ in range(ROUNDS):
        writer.damage(KEYS // 2)
        live.target.query(f"UPDATE t SET n = n + 1, note = 'wrong' WHERE id IN ({busy}, {idle})")
        if live.skips_missing_rows:
            live.target.query(f"DELETE FROM t WHERE id = {missing}")
        with lagging(live), writer, repeating(live, counts):
            result = timed(live.apply, "--max-deletes", "all").expect(0)
        assert result.verdicts["t"] == "repaired"
        assert_repaired(live)
    print(f"{writer.writes} writes, whose worst stall was {writer.worst_stall:.3f} s")


@on(postgresql=[{}], mariadb=[ROWS])
@pytest.mark.parametrize("reads_log", [False, True])
def test_a_row_that_goes_and_comes_back_between_two_reads_is_left_alone(live, reads_log):
    """The replica stands still between the delete and the insert. Reads alone see through that
    once, and the source's log every time."""
    live.fill(2)
    live.replicate("gate", "id INTEGER PRIMARY KEY, n INTEGER", [(key, 0) for key in range(3)])
    live.target.query("UPDATE t SET note = 'wrong' WHERE id = 1")
    source = None
    if not reads_log:
        reader = live.source.account("secret", "SELECT ON t")
        if live.source.server.name == "mariadb":
            live.source.query(f"GRANT BINLOG MONITOR ON *.* TO {reader}")
        source = live.source.url(reader, "secret")
    with (lagging(live), contextlib.ExitStack() as gates,
          Background(live, "apply", "--replica", "-t", "t", source=source) as run):
        run.read_log_until("IN (1)", 8)
        for number in (1, 2) if reads_log else (1,):
            run.send(signal.SIGSTOP)
            gate = replication.connect(live.target)
            gate.cursor().execute("BEGIN")
            gate.cursor().execute(f"SELECT * FROM gate WHERE id = {number} FOR UPDATE")
            for statement in ("DELETE FROM t WHERE id = 1",
                              f"UPDATE gate SET n = {number} WHERE id = 0",
                              f"UPDATE gate SET n = 1 WHERE id = {number}",
                              "INSERT INTO t VALUES (1, 0, 'back')"):
                live.source.query(statement)
            gates.close()
            gates.callback(gate.close)
            wait_until(lambda: live.target.query("SELECT n FROM gate WHERE id = 0") == [(number,)])
            run.send(signal.SIGCONT)
            run.read_log_until("IN (1)", 100 * number)
        assert not live.target.query("SELECT id FROM t WHERE id = 1")
        gates.close()
        result = run.finish().expect(0)
    assert not result.rows and ("going by reads alone" in result.stderr) != reads_log
    assert_repaired(live)


@on(mariadb=[ROWS])
def test_a_session_that_logs_statements_is_noticed(live):
    live.fill(2)
    live.target.query("UPDATE t SET n = 1000000 WHERE id = 1")
    with lagging(live), repeating(live, "SET binlog_format = STATEMENT",
                                  "UPDATE t SET n = n + 1 WHERE id = 1", pause=0.05):
        assert timed(live.apply).expect(0).verdicts["t"] == "repaired"
    assert_repaired(live)


@in_soak_everywhere(mariadb=[ROWS])
def test_a_killed_repair_leaves_replication_running(live):
    live.fill(KEYS + 1)
    writer = Writer(live, KEYS, SEED)
    choose = random.Random(SEED)
    for _ in range(ROUNDS):
        writer.damage(KEYS // 2)
        live.target.query(f"UPDATE t SET note = 'wrong' WHERE id = {KEYS}")
        with lagging(live), writer:
            for text, most in ("query: ", 200), ("query: target: UPDATE", 1):
                with Background(live, "apply", "--replica", "--max-deletes", "all") as run:
                    run.read_log_until(text, choose.randint(1, most))
                    run.send(signal.SIGKILL)
                    run.finish(killed=True)
                live.assert_running()
            timed(live.apply, "--max-deletes", "all").expect(0)
        assert_repaired(live, writer)


# Tables and accounts that need special care

@on(postgresql=[{}], mariadb=[MIXED], mysql84=[ROWS])
def test_a_keyless_table_under_a_writer(live):
    live.replicate("t", "v INTEGER", [(1,), (1,), (2,), (10,)])
    live.target.execute("DELETE FROM t WHERE v = 1", "INSERT INTO t VALUES (2), (4)")
    with (lagging(live) if live.source.server.name == "mariadb" else contextlib.nullcontext(),
          repeating(live, "INSERT INTO t SELECT MAX(v) + 10 FROM t", pause=0.02)):
        result = live.apply("-vv", "-t", "t").expect(0)
    assert reported(result) == ordered([insert(1), insert(1), delete(2), delete(4)])
    assert "FOR SHARE" not in result.stderr and "SHARE MODE" not in result.stderr
    assert_repaired(live)


@on(*ALL)
def test_triggers_write_nothing_during_a_repair(live):
    changes = damage_target(live)
    is_postgresql = live.source.engine == "postgresql"
    live.replicate("audit", "id SERIAL PRIMARY KEY, what VARCHAR(9) NOT NULL", [])
    live.replicate("total", "id INTEGER PRIMARY KEY, n INTEGER", [(1, 0)])
    body = (f"BEGIN INSERT INTO audit VALUES ({'DEFAULT' if is_postgresql else 'NULL'}, 'written');"
            " UPDATE total SET n = n + 1;")
    if is_postgresql:
        live.execute(f"CREATE FUNCTION note() RETURNS trigger AS $$ {body} RETURN NULL; END $$"
                     " LANGUAGE plpgsql", "CREATE TRIGGER note AFTER INSERT OR UPDATE OR DELETE"
                     " ON t FOR EACH ROW EXECUTE FUNCTION note()")
    for event in () if is_postgresql else ("INSERT", "UPDATE", "DELETE"):
        live.source.query(f"CREATE TRIGGER on_{event} AFTER {event} ON t FOR EACH ROW {body} END")
    live.catch_up()
    live.target.query("INSERT INTO audit VALUES (7, 'surplus')")
    result = live.apply("--max-deletes", 1).expect(0)
    assert reported(result) == ordered([*changes, delete(7, "audit")])
    live.source.query("UPDATE t SET n = 1 WHERE id = 0")
    assert_repaired(live)
    assert live.target.query("SELECT n FROM total") == [(1,)]


@on(*BINLOG)
def test_triggers_that_alter_the_row(live):
    live.replicate("t", "id INTEGER PRIMARY KEY, n INTEGER, stamp DATETIME(6)",
                   [(key, 0, f"202{key}-01-02 03:04:05.678901") for key in range(3)])
    live.target.execute("UPDATE t SET n = 1 WHERE id < 2", "DELETE FROM t WHERE id = 2")
    for event in "INSERT", "UPDATE":
        live.source.query(f"CREATE TRIGGER on_{event} BEFORE {event} ON t FOR EACH ROW"
                          " SET NEW.stamp = NOW(6)")
    live.source.query("CREATE TRIGGER bump BEFORE UPDATE ON t FOR EACH ROW SET NEW.n = NEW.n + 5")
    live.catch_up()
    live.assert_refused("apply", "--no-insert", naming=['"n"', "0 became 5"])
    live.source.query("DROP TRIGGER bump")
    live.apply().expect(0)
    assert_repaired(live)


@on(mariadb=[ROWS])
def test_a_keyless_row_that_has_left_the_filter_is_not_deleted(live):
    live.replicate("t", "v INTEGER, note VARCHAR(9)", [(1, "kept"), (20, "edited")])
    live.target.query("UPDATE t SET v = 2 WHERE v = 20")
    live.assert_refused("apply", "-t", "t", "--where", "v < 10", naming=["--where"])


@pytest.mark.parametrize("command", ["apply", "plan"])
@on("postgresql", "mariadb")
def test_a_table_and_columns_that_the_replica_lacks(live, command):
    live.fill(3)
    live.replicate("lost", replication.COLUMNS, [(1, 2, "three")])
    live.target.execute("DROP TABLE lost", "ALTER TABLE t DROP COLUMN n")
    assert live.diff().expect(1).verdicts == {"lost": "missing", "pulse": "equal", "t": "different"}
    if command == "apply":
        live.apply("--schema").expect(0)
    elif live.source.engine == "postgresql":
        live.plan("--schema").expect_error('"lost"', "no subscription")
        return
    else:
        live.plan("--schema").expect(1)
        live.replay()
    live.source.execute("UPDATE t SET n = 5 WHERE id = 1", "INSERT INTO lost VALUES (4, 5, 'six')")
    live.catch_up()
    for table in "t", "lost":
        query = f"SELECT id, n, note FROM {table} ORDER BY id"
        assert live.target.query(query) == live.source.query(query)


def managed_account(pair):
    """Return the URL of an account on the replica that cannot set sql_log_bin."""
    status = "REPLICA MONITOR" if pair.is_mariadb else "REPLICATION CLIENT"
    user = pair.target.account("secret", "ALL ON *", f"{status}, PROCESS, REFERENCES ON *.*")
    return pair.target.url(user, "secret")


@on(*BINLOG)
def test_a_logged_repair(live):
    damage_target(live)
    url = managed_account(live)
    live.assert_refused("apply", target=url, naming=["--log-repair"])
    if live.is_mariadb:
        live.stop()
        live.target.query("CHANGE MASTER TO MASTER_USE_GTID = current_pos")
        live.resume()
        live.assert_refused("apply", "--log-repair", target=url, naming=["current_pos"])
        live.stop()
        live.target.query("CHANGE MASTER TO MASTER_USE_GTID = slave_pos")
        live.resume()
    result = live.apply("--log-repair", target=url).expect(0)
    assert "transactions that its primary lacks" in result.stderr
    live.may_be_errant = True
    live.source.query("UPDATE t SET n = 1")
    assert_repaired(live)


@on("mariadb")
def test_a_replica_without_a_log(clusters, engine, setup, tmp_path):  # noqa: F811
    server = servers.start(engine, replication.CACHE_MB, {"server-id": 3})
    try:
        with contextlib.closing(replication.Binlog(clusters(engine)[0], server, tmp_path)) as pair:
            pair.start()
            damage_target(pair)
            pair.apply(target=managed_account(pair)).expect(0)
            assert_repaired(pair)
    finally:
        server.stop()
