"""Repairs that could stop replication: scripts, triggers, and chained or circular topologies."""

import contextlib
import functools
import threading

import pytest

from support import contrib, replication, servers
from support.background import Background, wait_until
from support.changes import delete, insert, ordered, reported, update
from support.proxy import Proxy

BINLOG = ["mariadb", "mysql80"]
AUDIT = ("CREATE TABLE audit (id INT AUTO_INCREMENT PRIMARY KEY, row_id INT)",
         "CREATE TRIGGER note AFTER UPDATE ON t FOR EACH ROW"
         " INSERT INTO audit (row_id) VALUES (NEW.id)")


def on(*engines):
    return pytest.mark.parametrize("engine", [
        pytest.param(engine, marks=pytest.mark.xdist_group(f"topology-{engine}"))
        for engine in engines if engine != "mysql80" or engine in servers.running()])


@pytest.fixture(scope="module")
def clusters():
    with contextlib.ExitStack() as stack:
        yield functools.cache(lambda engine: stack.enter_context(
            replication.started(engine, 3 if engine == "mariadb" else 2, relays=True)))


@pytest.fixture
def start(clusters, engine, tmp_path):
    """Starts replication between the first two servers, and returns their pair with a table."""
    with contextlib.closing(replication.pair_on(clusters(engine)[:2], tmp_path)) as pair:
        def start(**setup):
            pair.start(**setup)
            pair.fill(5)
            return pair

        yield start


def damage_target(live):
    live.target.execute("UPDATE t SET note = 'wrong' WHERE id = 1", "DELETE FROM t WHERE id = 2",
                        "INSERT INTO t VALUES (9, 0, 'surplus')")
    return ordered([update(1, "note"), insert(2), delete(9)])


@contextlib.contextmanager
def following(live, replica, primary):
    """Adds a MySQL or MariaDB channel for the block, starting at the current position."""
    position = ("MASTER_USE_GTID = slave_pos" if live.is_mariadb
                else "MASTER_AUTO_POSITION = 1, GET_MASTER_PUBLIC_KEY = 1")
    if live.is_mariadb:
        replica.sql(f"SET GLOBAL gtid_slave_pos = '{primary.sql('SELECT @@gtid_binlog_pos')[:-1]}'")
    replica.sql(f"CHANGE MASTER TO MASTER_HOST = '{primary.host}', MASTER_PORT = {primary.port},"
                f" MASTER_USER = '{primary.user}', MASTER_PASSWORD = '{primary.password}',"
                f" {position}; START SLAVE")
    wait_until(lambda: "\tYes\tYes\t" in replica.sql("SHOW SLAVE STATUS"))
    try:
        yield
        assert "\tYes\tYes\t" in replica.sql("SHOW SLAVE STATUS")
    finally:
        replica.sql("STOP SLAVE; RESET SLAVE ALL")


@pytest.fixture
def chain(start, clusters):
    """The pair, and a third server that replicates from its target."""
    live = start()
    last, name = clusters("mariadb")[2], live.source.name
    last.sql(f"RESET MASTER; SET sql_log_bin = 0; CREATE DATABASE {name}; USE {name};"
             f"CREATE TABLE t ({replication.COLUMNS});"
             "INSERT INTO t SELECT seq, 0, 'first' FROM seq_0_to_4;"
             "CREATE TABLE pulse (id INT PRIMARY KEY, beat INT);"
             f"INSERT INTO pulse VALUES {live.source.query('SELECT * FROM pulse')[0]}")
    with following(live, last, live.target.server):
        yield live, last


def rows_of(server, live):
    """Returns the server's rows of "t", once it has caught up."""
    live.catch_up()
    beat = live.source.server.sql("SELECT beat FROM pulse", live.source.name)
    wait_until(lambda: server.sql("SELECT beat FROM pulse", live.source.name) == beat)
    return server.sql("SELECT * FROM t ORDER BY id", live.source.name)


# Without --replica

@on(*BINLOG)
def test_a_stopped_replica_without_gtids_is_refused(start):
    live = start(gtid=False)
    user = live.source.account("secret", "ALL ON *")
    live.catch_up()
    live.target.query("STOP SLAVE SQL_THREAD")
    live.source.query("INSERT INTO t VALUES (7, 0, 'pending')")
    live.assert_refused("apply", replica=False, naming=["is a replica"])
    live.assert_refused("apply", replica=False, target=live.target.url(user, "secret"),
                        naming=["seems to be a replica"])
    live.assert_refused("plan", replica=False, naming=["is stopped"])
    live.resume()
    changes = damage_target(live)
    assert reported(live.apply().expect(0)) == changes
    live.catch_up()
    live.assert_equal()


@on("mariadb")
def test_a_stray_write_does_not_hide_a_stopped_replica(start):
    live = start()
    user = live.source.account("secret", "ALL ON *")
    live.catch_up()
    live.target.query("STOP SLAVE")
    live.target.query("SET STATEMENT sql_log_bin = 1 FOR UPDATE t SET note = 'stray'")
    assert live.target.query("SELECT @@gtid_slave_pos = @@gtid_current_pos") == [(0,)]
    for command in "apply", "plan":
        live.assert_refused(command, replica=False, target=live.target.url(user, "secret"),
                            naming=["seems to be a replica", "REPLICA MONITOR"])
    live.resume()


@on("mariadb")
def test_primary_is_recognized_after_an_event_larger_than_its_packets(start):
    live = start()
    live.source.query("CREATE TABLE large AS SELECT 1 AS id, REPEAT('x', 2000000) AS v")
    changes = damage_target(live)
    live.catch_up()
    (usual,), = live.source.query("SELECT @@GLOBAL.max_allowed_packet")
    live.source.query("SET GLOBAL max_allowed_packet = 1 << 20")
    try:
        assert reported(live.diff("-t", "t").expect(1)) == changes
    finally:
        live.source.query(f"SET GLOBAL max_allowed_packet = {usual}")


@on(*BINLOG)
def test_a_plain_script_has_no_lag_and_leaves_no_gtid(start):
    live = start()
    changes = damage_target(live)
    with contextlib.ExitStack() as stall:
        stall.enter_context(live.stalled())
        live.source.query("INSERT INTO t VALUES (7, 0, 'pending')")
        with Background(live, "plan", "-t", "t", "-o", live.script) as run:
            run.read_log_until("waiting for the replica")
            stall.close()
            assert reported(run.finish().expect(1)) == changes
    live.replay()
    live.catch_up()
    live.assert_equal()


@on(*BINLOG)
def test_a_script_from_accounts_that_may_only_select(start):
    live = start()
    damage_target(live)
    reader = live.source.account("secret", "SELECT ON *")
    live.catch_up()
    result = live.plan(replica=False, source=live.source.url(reader, "secret"),
                       target=live.target.url(reader, "secret")).expect(1)
    assert "may be a replica" in result.stderr
    live.replay()
    live.catch_up()
    live.assert_equal()


@on("postgresql", *BINLOG)
def test_a_primary_is_not_repaired_from_its_replica(start):
    live = start()
    damage_target(live)
    reader = live.target.account("secret", "SELECT ON t")
    for source in live.target.url(), live.target.url(reader, "secret"):
        for command in "plan", "apply":
            live.assert_refused(command, "-t", "t", replica=False, source=source,
                                target=live.source.url(), naming=["sent back"])
    live.catch_up()


@on("mariadb")
def test_a_primary_is_not_repaired_from_the_end_of_its_chain(chain):
    live, last = chain
    rows_of(last, live)
    last.sql("SET sql_log_bin = 0; INSERT INTO t VALUES (9, 0, 'surplus')", live.source.name)
    live.assert_refused("apply", "-t", "t", replica=False, target=live.source.url(),
                        source=live.source.url(password=last.password, port=last.port),
                        naming=["sent back"])


# Two-way replication

@on(*BINLOG)
def test_a_write_in_transit_to_the_source_is_no_damage(start):
    live = start()
    changes = damage_target(live)
    source, target = (side.server for side in live.sides)
    with following(live, source, target), contextlib.ExitStack() as stall:
        session = stall.enter_context(contextlib.closing(replication.connect(live.source)))
        for statement in "BEGIN", "SELECT * FROM t WHERE id = 4 FOR UPDATE":
            session.cursor().execute(statement)
        wait = "MASTER_GTID_WAIT" if live.is_mariadb else "WAIT_FOR_EXECUTED"
        has_waited, has_written = threading.Event(), threading.Event()

        def write_as_the_search_starts(request):
            if wait.encode() in request:
                has_waited.set()
            elif b"`t`" in request and has_waited.is_set() and not has_written.is_set():
                has_written.set()
                target.sql("UPDATE t SET note = 'newer' WHERE id IN (3, 4)", live.source.name)

        with (Proxy(target, on_request=write_as_the_search_starts) as proxy,
              Background(live, "apply", "--replica", "-t", "t",
                         target=proxy.plain_url(live.target)) as run):
            run.read_log_until(f"source: SELECT {wait}", times=2)  # the first is before the scan
            stall.close()
            assert reported(run.finish().expect(0)) == changes
        live.assert_equal()
        assert live.source.query("SELECT id FROM t WHERE note = 'newer'") == [(3,), (4,)]


# Side effects

@on(*BINLOG)
def test_a_trigger_that_writes_is_not_fired_on_a_replica(start):
    live = start()
    damage_target(live)
    live.source.execute(*AUDIT)
    live.catch_up()
    live.assert_refused("plan", "--triggers", "fire", "-t", "t", naming=['"note"', "drop"])
    live.apply("--triggers", "fire", "-t", "t").expect(0)
    live.assert_equal()
    live.source.query("UPDATE t SET n = 1 WHERE id = 0")
    live.source.execute("DROP TRIGGER note", "CREATE TRIGGER tidy BEFORE UPDATE ON t FOR EACH ROW"
                        " SET NEW.note = IF(NEW.n IN (8, 9), 'late', LOWER(NEW.note))")
    live.catch_up()
    live.target.query("UPDATE t SET note = 'wrong' WHERE id = 1")
    live.apply("--triggers", "fire").expect(0)
    live.catch_up()
    live.assert_equal()


@on("mariadb")
def test_no_check_triggers_does_not_fire_one_on_a_replica(start):
    live = start()
    damage_target(live)
    live.source.execute("CREATE TABLE audit (id INT AUTO_INCREMENT PRIMARY KEY)",
                        "CREATE FUNCTION record() RETURNS INT DETERMINISTIC"
                        " BEGIN INSERT INTO audit VALUES (); RETURN 0; END",
                        "CREATE TRIGGER note AFTER UPDATE ON t FOR EACH ROW SET @done = record()")
    syncer = live.source.account("secret", "ALL ON *.*")
    live.catch_up()
    with live.unchanged():
        contrib.run("pt-table-sync", "--execute", "--sync-to-master", "--no-check-triggers",
                    live.target.dsn(u=syncer, p="secret", t="t")).expect(1)


@on("postgresql", "mariadb")
def test_a_cascade_is_refused_on_a_replica(start):
    live = start()
    live.replicate("child", "id INT PRIMARY KEY, parent INT, FOREIGN KEY (parent)"
                   " REFERENCES t (id) ON DELETE CASCADE", [(1, 0)])
    live.target.execute("INSERT INTO t VALUES (9, 0, 'surplus')", "UPDATE child SET parent = 9")
    for command in "apply", "plan":
        live.assert_refused(command, "--cascade", "-t", "t", naming=["cascade", 'repair "child"'])
    live.apply("--cascade").expect(0)
    live.assert_equal()


# Chains

@on("mariadb")
def test_replicate_repairs_the_whole_chain(chain):
    live, last = chain
    syncer = live.source.account("secret", "ALL ON *.*")
    name = live.source.name
    live.replicate("checksums", "db TEXT, tbl TEXT, this_crc TEXT, master_crc TEXT, this_cnt INT,"
                   " master_cnt INT", [(name, "t", "a", "a", 5, 5)])
    right = rows_of(last, live)
    live.target.server.sql("SET gtid_domain_id = 2; INSERT INTO t VALUES (9, 0, 'stray');"
                           "UPDATE checksums SET this_cnt = 6", name)
    wait_until(lambda: last.sql("SELECT this_cnt FROM checksums", name) == "6\n")

    def sync(side):
        return contrib.run("pt-table-sync", "--execute", "--replicate", f"{name}.checksums",
                           side.dsn(u=syncer, p="secret", D=None))

    assert f"{name}.t" in sync(live.target).expect(1).stderr
    sync(live.source).expect(2)
    assert last.sql("SELECT * FROM t ORDER BY id", name) == right
    assert live.target.values("t") == live.source.values("t")
    last.sql("SET sql_log_bin = 0; INSERT INTO t VALUES (9, 0, 'stray')", name)
    sync(live.target).expect(2)
    assert last.sql("SELECT * FROM t ORDER BY id", name) == right


@on("mariadb")
@pytest.mark.parametrize(("binlog_format", "write", "advice", "by_hand"), [
    ("STATEMENT", "INSERT INTO t VALUES (9, 0, 'new')", "delete that row",
     "DELETE FROM t WHERE id = 9"),
    ("ROW", "UPDATE t SET n = 1 WHERE id = 2", "insert the row",
     "INSERT INTO t VALUES (2, 0, 'first')"),
], ids=["duplicate", "missing"])
def test_the_advice_for_a_stopped_applier_works(chain, binlog_format, write, advice, by_hand):
    live, last = chain
    damage_target(live)
    live.source.execute(f"SET binlog_format = {binlog_format}", write)
    wait_until(lambda: live.status()["Slave_SQL_Running"] == "No")
    live.assert_refused("apply", naming=["sql_log_bin = 0", advice, "START REPLICA"])
    live.target.query(by_hand)
    live.resume()
    live.apply().expect(0)
    live.assert_equal()
    assert rows_of(last, live) == rows_of(live.source.server, live)


# Damage that lag hides

@on(*BINLOG)
def test_a_counter_that_is_one_too_high_and_one_write_behind(start):
    """The replica gets each increment only when a barrier waits for it."""
    live = start(rows=False)
    live.target.query("UPDATE t SET n = 1 WHERE id = 0")
    is_behind = threading.Event()

    def fall_behind(request):
        if b"`t`" in request and not is_behind.is_set():
            is_behind.set()
            stall.enter_context(live.stalled())
            live.source.query("UPDATE t SET n = n + 1 WHERE id = 0")

    def catch_up(request):
        if b"GTID_WAIT" in request or b"WAIT_FOR_EXECUTED" in request:
            stall.close()
            is_behind.clear()

    with (contextlib.ExitStack() as stall,
          Proxy(live.source.server, on_request=fall_behind) as source,
          Proxy(live.target.server, on_request=catch_up) as target):
        result = live.diff("-t", "t", source=source.plain_url(live.source),
                           target=target.plain_url(live.target))
    assert result.expect(1).verdicts["t"] in ("unsettled", "different")
