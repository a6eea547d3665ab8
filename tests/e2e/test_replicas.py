"""--replica, on real primaries and replicas that are being written to.

TABLEMEND_SOAK=10000 makes test_damage_is_repaired_under_a_writer run that many repairs in each
setup; add -s to see its figures. Each engine's tests are one group, so that one worker starts its
servers once.
"""

import contextlib
import functools
import os
import re
import threading
from collections import Counter

import pymysql
import pytest

from support import database, replication, servers
from support.background import Background, wait_until
from support.changes import delete, insert, ordered, reported, update
from support.matrix import EXTRA_SERVERS
from support.proxy import Proxy
from support.replication import Writer

SOAK = int(os.environ.get("TABLEMEND_SOAK", 0))
BINLOG = ["mariadb", "mysql84"]
ALL = ["postgresql", *BINLOG]
WRITE = re.compile(r"query: \w+: (INSERT|UPDATE|DELETE|COPY|WITH changed)")


def on(*engines, **setups):
    """Run a test with the fixture `live`, on each engine, or with each of its setups."""
    cases = [(engine, {}) for engine in engines]
    cases += [(engine, setup) for engine, listed in setups.items() for setup in listed]
    has_extras = EXTRA_SERVERS & set(servers.running())
    return pytest.mark.parametrize(("engine", "setup"), [
        pytest.param(engine, setup, id="-".join([engine, *(f"{k}={v}" for k, v in setup.items())]),
                     marks=pytest.mark.xdist_group(engine))
        for engine, setup in cases if has_extras or engine not in EXTRA_SERVERS])


@pytest.fixture(scope="module")
def clusters():
    with contextlib.ExitStack() as stack:
        yield functools.cache(lambda engine: stack.enter_context(replication.started(engine)))


@pytest.fixture
def live(clusters, engine, setup, tmp_path):
    with contextlib.closing(replication.pair_on(clusters(engine), tmp_path)) as pair:
        pair.start(**setup)
        yield pair


def damage_target(live):
    live.fill(5)
    return damage_rows(live)


def damage_rows(live):
    live.target.execute("UPDATE t SET note = 'wrong' WHERE id = 1", "DELETE FROM t WHERE id = 2",
                        "INSERT INTO t VALUES (9, 0, 'surplus')")
    return [update(1, "note"), insert(2), delete(9)]


def assert_repaired(live, writer=None):
    live.catch_up()
    live.assert_equal()
    if writer:
        assert live.source.values("t") == Counter(writer.rows.values())


@contextlib.contextmanager
def source_globals(live, settings):
    for name, value in settings.items():
        live.source.query(f"SET GLOBAL {name} = {value!r}")
    try:
        yield
    finally:
        for name in settings:
            live.source.query(f"SET GLOBAL {name} = DEFAULT")


# Lag and damage

@on(postgresql=[{"delay": 1}], mariadb=[{"delay": 1}], mysql84=[{"delay": 1}])
def test_lag_is_not_damage(live):
    live.fill(200)
    writer = Writer(live, 200)
    with contextlib.ExitStack() as writing, Background(live, "apply", "--replica") as run:
        run.read_log_until("query: source: ")
        writing.enter_context(writer)
        run.read_log_until('compared "t"')
        writing.close()
        result = run.finish()
    assert result.expect(0).verdicts["t"] == "equal" and not WRITE.search(result.stderr)
    assert_repaired(live, writer)


@on(*ALL)
def test_a_healthy_replica_under_a_writer(live):
    live.fill(30)
    with Writer(live, 30) as writer:
        for command in live.diff, live.plan, live.apply:
            result = command("-vv")
            assert result.verdicts["t"] in ("equal", "unsettled") and not result.rows, str(result)
            assert not WRITE.search(result.stderr)
            assert command == live.apply or not re.search("FOR SHARE|SHARE MODE", result.stderr)
    assert_repaired(live, writer)


@on(postgresql=[{}],
    mariadb=[{"workers": 4}, {"rows": False, "gtid": False, "channel": "east"}],
    mysql84=[{"workers": 4, "channel": "east"}, {"rows": False, "gtid": False}])
def test_damage_is_repaired_under_a_writer(live):
    keys = 300
    live.fill(keys)
    writer = Writer(live, keys, int(os.environ.get("TABLEMEND_SEED", 0)))
    repairs = runs = unsettled = 0
    while repairs < (SOAK or 100):
        writer.damage(keys * 2 // 3)
        with writer:
            for _ in range(5):
                result = live.apply("--max-deletes", "all")
                assert result.verdicts["t"] in ("repaired", "equal", "unsettled"), str(result)
                repairs += result.tables["t"].get("committed", 0)
                runs += 1
                if result.status == 0:
                    break
                unsettled += 1
        assert_repaired(live, writer)
    print(f"\n{repairs} repairs in {runs} runs, {unsettled} of them unsettled; {writer.writes}"
          f" writes, whose worst stall was {writer.worst_stall:.3f} s")


@on(mariadb=[{"rows": False}])
def test_a_row_that_keeps_changing(live):
    live.fill(2)
    live.target.execute("DELETE FROM t WHERE id = 0", "UPDATE t SET note = 'wrong'")

    def write_before_each_read(request):
        if b"`t`" in request:
            live.source.query("UPDATE t SET n = n + 1 WHERE id = 0")

    with Proxy(live.source.server, on_request=write_before_each_read) as proxy:
        result = live.diff(source=proxy.plain_url(live.source)).expect(1)
    assert reported(result) == [update(1, "note")]
    assert result.verdicts["t"] == "unsettled" and result.tables["t"]["unsettled"] == 1
    assert "(id = 0) kept changing" in result.stderr

    def write_between_holds(request):
        if b"gtid_binlog_pos" in request and not is_held.is_set():
            live.source.query("UPDATE t SET n = n + 1 WHERE id = 0")
        elif b"START TRANSACTION" in request:
            is_held.set()
        elif b"ROLLBACK" in request:
            is_held.clear()

    is_held = threading.Event()
    with Proxy(live.source.server, on_request=write_between_holds) as proxy:
        result = live.apply(source=proxy.plain_url(live.source)).expect(0)
    assert reported(result) == ordered([insert(0), update(1, "note")])
    assert_repaired(live)


@on(mariadb=[{"rows": False}])
def test_damage_that_lag_hides_from_the_first_scan(live):
    live.fill(3)
    live.target.execute("UPDATE t SET n = 1 WHERE id = 0", "UPDATE t SET n = 7 WHERE id = 2")
    stages = []

    def lag_during_the_search(request):
        is_barrier = b"gtid_binlog_pos" in request
        if (len(stages), is_barrier) in ((0, True), (1, False), (2, True)):
            stages.append(request)
            if len(stages) == 2:
                stall.enter_context(live.stalled())
                live.source.query("UPDATE t SET n = n + 1 WHERE id < 2")
            elif len(stages) == 3:
                stall.close()

    with (contextlib.ExitStack() as stall,
          Proxy(live.source.server, on_request=lag_during_the_search) as proxy):
        result = live.apply("-t", "t", source=proxy.plain_url(live.source)).expect(0)
    assert reported(result) == [update(0, "n"), update(2, "n")]
    assert result.tables["t"]["committed"] == 2
    assert_repaired(live)


@on(*ALL)
def test_the_source_frees_the_locks_of_a_stalled_repair(live):
    live.fill(2)
    live.target.execute("UPDATE t SET note = 'wrong' WHERE id = 1")
    stalls = []

    def write_while_it_stands_still(request):
        if re.search(rb"UPDATE \S*[\"`]t[\"`]", request) and not stalls:
            stalls.append(request)
            live.source.query("UPDATE t SET note = 'newer' WHERE id = 1")

    patient = {"idle_transaction_timeout": 600, "idle_readonly_transaction_timeout": 600}
    with (source_globals(live, patient if live.source.server.name == "mariadb" else {}),
          Proxy(live.target.server, on_request=write_while_it_stands_still) as proxy):
        result = live.apply("-v", target=proxy.plain_url(live.target)).expect(0)
    assert stalls and "committed" not in result.tables["t"], str(result)
    assert_repaired(live)
    live.assert_target([(0, 0, "first"), (1, 0, "newer")])


@on("postgresql", "mariadb")
def test_the_source_frees_locks_whose_rows_are_not_read(live):
    is_postgresql = live.source.engine == "postgresql"
    live.replicate("t", f"id INTEGER PRIMARY KEY, v {'TEXT' if is_postgresql else 'LONGTEXT'}", [])
    live.source.query(f"INSERT INTO t VALUES (1, REPEAT('x', {8 << 20}))")
    live.catch_up()
    live.target.query("UPDATE t SET v = 'wrong'")
    live.source.query("SET lock_timeout = '20s'" if is_postgresql else
                      "SET max_statement_time = 20")
    locks, stalls = [], []

    def note_the_lock(request):
        if re.search(b"FOR SHARE|SHARE MODE", request) and b"1 = 0" not in request:
            locks.append(request)

    def write_while_rows_are_sent(reply):
        if locks and b"xxxx" in reply and not stalls:
            stalls.append(reply)
            with contextlib.suppress(Exception):  # the remaining row is reported
                live.source.query("DELETE FROM t")

    with Proxy(live.source.server, on_request=note_the_lock,
               on_reply=write_while_rows_are_sent) as proxy:
        live.apply(source=proxy.plain_url(live.source)).expect(0)
    assert_repaired(live)
    live.assert_target([])


@on("mariadb")
def test_rows_and_gaps_are_locked_while_they_are_repaired(live):
    damage_target(live)
    writes = {b"UPDATE `": "UPDATE t SET n = 1 WHERE id = 1",
              b"INSERT INTO `": "DELETE FROM t WHERE id = 2",
              b"DELETE FROM `": "INSERT INTO t VALUES (9, 0, 'new')"}
    was_blocked = {}

    def write_too(request):
        for start in filter(request.__contains__, writes):
            live.source.query("BEGIN")
            try:
                live.source.query(f"SET STATEMENT innodb_lock_wait_timeout = 0 FOR {writes[start]}")
                was_blocked[start] = False
            except pymysql.OperationalError as error:
                was_blocked[start] = "Lock wait timeout" in str(error)
            live.source.query("ROLLBACK")

    with (source_globals(live, {"tx_isolation": "READ-COMMITTED"}),
          Proxy(live.target.server, on_request=write_too) as proxy):
        live.apply(target=proxy.plain_url(live.target)).expect(0)
    assert was_blocked == dict.fromkeys(writes, True)
    assert_repaired(live)


@on("postgresql", "mariadb")
def test_undo_scripts_and_backups(live, tmp_path):
    changes = damage_target(live)
    before = live.target.values("t")
    live.apply("--undo", tmp_path / "undo", "--backup-as", "%_old", "--throttle", 50).expect(0)
    live.catch_up()
    assert live.target.values("t") == live.source.values("t")
    assert live.target.values("t_old") == before
    for script in sorted((tmp_path / "undo").iterdir()):
        assert live.target.replay(script).returncode == 0
    live.catch_up()
    assert reported(live.diff("-t", "t").expect(1)) == ordered(changes)


@on("postgresql", "mariadb")
def test_options_and_scripts(live):
    changes = damage_target(live)
    live.replicate("keyless", "v INTEGER", [(1,), (1,), (2,)])
    live.target.execute("DELETE FROM keyless WHERE v = 1")
    keyless = [insert(1, "keyless")] * 2
    live.assert_finds(changes + keyless)
    assert live.diff("-t", "t", "--limit", 1).verdicts == {"t": "partial"}

    result = live.apply("--no-delete", "-t", "t").expect(1)
    assert result.tables["t"]["left_out"] == 1 and result.tables["t"]["committed"] == 2
    assert reported(live.plan().expect(1)) == ordered([delete(9), *keyless])
    assert "goes stale" in live.script.read_text().split("\n\n")[0]
    live.replay()
    assert_repaired(live)


@on("postgresql", "mariadb")
def test_cycles_and_foreign_keys(live):
    live.replicate("parent", "id INTEGER PRIMARY KEY, code INTEGER NOT NULL UNIQUE",
                   [(1, 10), (2, 20), (3, 30)])
    live.replicate("child", "id INTEGER PRIMARY KEY, parent INTEGER,"
                   " FOREIGN KEY (parent) REFERENCES parent (id)", [(1, 1), (2, 3)])
    live.target.execute(
        "INSERT INTO parent VALUES (4, 40)", "UPDATE child SET parent = 4 WHERE id = 2",
        "DELETE FROM parent WHERE id = 3", "UPDATE parent SET code = code + 1",
        "UPDATE parent SET code = 30 - 10 * id WHERE id < 3")
    live.apply("--chunk-size", 1).expect(0)
    assert_repaired(live)


# Waiting

@on("postgresql", "mariadb")
def test_wait_option_limits_the_wait_for_the_replica(live):
    damage_target(live)
    with live.stalled():
        live.assert_refused("apply", "--wait", 1, naming=["did not catch up", "--wait"])


@on("mariadb")
def test_max_lag_pauses_the_scan(live):
    for number in range(10):
        live.source.create(f"slow_{number}", replication.COLUMNS, [(1, 0, "first")])
    changes = damage_target(live)
    has_begun, is_stalled, has_paused = (threading.Event() for _ in range(3))

    def fall_behind_a_slow_search(request):
        if b"gtid_binlog_pos" in request:
            has_begun.set()
        elif b"`slow_" in request and has_begun.is_set():
            if not is_stalled.is_set():
                stall.enter_context(live.stalled())
                is_stalled.set()
            has_paused.wait(0.4)

    with (contextlib.ExitStack() as stall,
          Proxy(live.source.server, on_request=fall_behind_a_slow_search) as proxy,
          Background(live, "apply", "--replica", "--max-lag", 1, "--jobs", 1,
                     source=proxy.plain_url(live.source)) as run):
        run.read_log_until("gtid_binlog_pos")
        run.release()
        wait_until(is_stalled.is_set)
        run.read_log_until("pausing, as the replica is more than 1 s behind")
        has_paused.set()
        stall.close()
        result = run.finish()
    assert reported(result.expect(0)) == ordered(changes)
    assert 'compared "t"' in result.stderr[result.stderr.index("pausing"):]
    assert_repaired(live)


# Refusals

@on(*ALL)
def test_a_target_that_does_not_replicate_from_the_source(live):
    damage_target(live)
    live.assert_refused("apply", replica=False, naming=['"pulse"', "--replica"])
    live.assert_refused("diff", source=live.target.url(), target=live.source.url(),
                        naming=["not a replica"])
    stranger = database.on_server(servers.running()[live.source.server.name])
    try:
        stranger.create("t", replication.COLUMNS)
        live.assert_refused("apply", source=stranger.url(), naming=["another server"])
    finally:
        stranger.drop()
    live.stop()
    live.assert_refused("diff", naming=["ENABLE" if live.target.engine == "postgresql"
                                        else "START REPLICA"])


@on(*BINLOG)
def test_an_applier_that_has_stopped_at_damage(live):
    damage_target(live)
    live.source.execute("UPDATE t SET n = 1 WHERE id = 2")
    wait_until(lambda: "No" in [live.status().get(f"{word}_SQL_Running")
                                for word in ("Slave", "Replica")])
    live.assert_refused("apply", naming=["is missing", "sql_log_bin = 0"])


@on("postgresql")
def test_an_applier_that_is_stuck(live):
    damage_target(live)
    live.restart_workers_after("1h")
    live.source.execute("INSERT INTO t VALUES (9, 0, 'new')")
    wait_until(lambda: live.target.query("SELECT apply_error_count > 0"
                                         " FROM pg_stat_subscription_stats") == [(True,)])
    live.assert_refused("apply", "--wait", 1, naming=["no worker", "duplicate key"])


@on(*BINLOG)
def test_filters(live):
    name = live.source.name
    damage_target(live)
    live.replicate("skipped_1", "id INTEGER PRIMARY KEY", [(1,)])

    def ignore(pattern):
        listed = pattern and repr(pattern)
        live.stop()
        live.target.query(
            f"SET GLOBAL replicate_wild_ignore_table = '{pattern}'" if live.is_mariadb else
            f"CHANGE REPLICATION FILTER REPLICATE_WILD_IGNORE_TABLE = ({listed})")
        live.resume()

    ignore(f"{name}.skip%_")
    try:
        live.source.execute("INSERT INTO skipped_1 VALUES (2)")
        result = live.apply().expect(0)
        assert result.verdicts == {"pulse": "equal", "t": "repaired"}
        assert re.search('"skipped_1".*replication filter', result.stdout)
        assert not live.apply("--include", "skipped_1").expect(0).verdicts
        live.apply("-t", "skipped_1").expect_error('"skipped_1"', "filter", "sql_log_bin = 0")
        live.diff("-t", "t=pulse", "-c", "id").expect_error("another name")
        result = live.apply("-t", "skipped_1", replica=False).expect(0)
        assert "transactions that its primary lacks" in result.stderr
        live.assert_equal()
    finally:
        ignore("")


@on("mariadb")
def test_a_column_that_the_replica_lacks(live):
    live.fill(3)
    live.target.execute("ALTER TABLE t DROP COLUMN note")
    assert live.diff().expect(1).verdicts["t"] == "different"


@on("postgresql")
def test_publications(live):
    rows = [(key, 0, "first") for key in range(6)]
    live.replicate("t", replication.COLUMNS, rows, "(id, n) WHERE (id < 4)")
    live.create("id INTEGER PRIMARY KEY", [(1,)], table="local")
    live.execute("CREATE TABLE parted (id INTEGER PRIMARY KEY) PARTITION BY RANGE (id)",
                 "CREATE TABLE low PARTITION OF parted FOR VALUES FROM (0) TO (10)",
                 "CREATE TABLE high PARTITION OF parted FOR VALUES FROM (10) TO (20)")
    live.source.execute("INSERT INTO parted VALUES (1), (11)")
    live.publish("low")
    live.target.execute("UPDATE t SET note = 'own'", "UPDATE t SET n = 7 WHERE id IN (1, 5)",
                        "DELETE FROM t WHERE id = 4")
    live.diff("-t", "local").expect_error('"local"', "no subscription")
    live.diff("-t", "parted").expect_error('"parted"', "all of it")
    live.apply("-t", "local", replica=False).expect(0)

    live.publish("high")
    live.source.execute("ALTER TABLE t ADD COLUMN unpublished INTEGER")
    result = live.apply().expect(0)
    assert result.verdicts["t"] == "repaired" and "local" not in result.verdicts
    assert reported(result) == ordered([update(1, "n"), insert(1, "parted"), insert(11, "parted")])
    live.assert_target([(key, 0, "own") for key in range(4)] + [(5, 7, "own")])

    live.source.execute("ALTER PUBLICATION everything SET (publish = 'insert, update')")
    live.diff("-t", "t").expect_error("deletes")


@on("postgresql")
def test_a_repair_is_not_sent_back(live):
    changes = damage_target(live)
    live.target.query("CREATE PUBLICATION back FOR TABLE t")
    live.source.query(f"CREATE SUBSCRIPTION back CONNECTION '{live.target.url()}'"
                      " PUBLICATION back WITH (copy_data = false, enabled = false)")
    try:
        assert reported(live.diff().expect(1)) == ordered(changes)
        for command in "plan", "apply":
            live.assert_refused(command, naming=['"t"', "sent back", "publication"])
        live.target.query("ALTER PUBLICATION back DROP TABLE t")
        live.source.query("ALTER SUBSCRIPTION back ENABLE")
        live.source.query("ALTER SUBSCRIPTION back REFRESH PUBLICATION")
        live.apply().expect(0)
        assert_repaired(live)
    finally:
        live.source.query("DROP SUBSCRIPTION back")


@on(*BINLOG)
def test_grants_on_a_read_only_replica(live):
    damage_target(live)
    reader = live.source.account("secret", "SELECT ON *")
    user = live.target.account("secret", "SELECT, INSERT, UPDATE, DELETE, TRIGGER ON *",
                               "REFERENCES ON *.*")
    urls = {"source": live.source.url(reader, "secret"), "target": live.target.url(user, "secret")}
    live.target.query("SET GLOBAL read_only = ON")
    live.assert_refused("apply", replica=False, naming=["seems to be", "--replica"], **urls)
    for grant in (["REPLICA MONITOR", "BINLOG ADMIN", "READ_ONLY ADMIN"] if live.is_mariadb else
                  ["REPLICATION CLIENT", "SESSION_VARIABLES_ADMIN", "CONNECTION_ADMIN"]):
        live.assert_refused("apply", naming=[f"grant {grant} on the target"], **urls)
        live.target.query(f"GRANT {grant} ON *.* TO {user}")
    if not live.is_mariadb:
        live.target.query("SET GLOBAL super_read_only = ON")
        live.assert_refused("apply", naming=["super_read_only = OFF"], **urls)
        live.target.query("SET GLOBAL super_read_only = OFF")
    live.apply(**urls).expect(0)
    assert_repaired(live)


@on("postgresql", "postgresql13")
def test_grants_of_ordinary_users(live):
    changes = damage_target(live)
    reader = live.source.account("secret", "SELECT ON t")
    user = live.target.account("secret", "SELECT, INSERT, UPDATE, DELETE ON t")
    urls = {"source": live.source.url(reader, "secret"), "target": live.target.url(user, "secret")}
    assert reported(live.diff("-t", "t", **urls).expect(1)) == ordered(changes)
    # On a loaded machine the replica may lag. The repair then takes no locks, and needs no grant.
    for _ in range(10):
        damaged = live.target.snapshot()
        result = live.run("apply", "-t", "t", "-v", **urls)
        if result.status != 0:
            break
        assert "the replica lags" in result.stderr, str(result)
        assert_repaired(live)
        damage_rows(live)
    result.expect_error("grant UPDATE")
    assert live.target.snapshot() == damaged
    live.source.query(f"GRANT UPDATE (note) ON t TO {reader}")
    live.apply("-t", "t", **urls).expect(0)
    assert_repaired(live)


@on("postgresql")
def test_a_physical_standby(live):
    live.fill(50)
    server = servers.start("postgresql", replication.CACHE_MB, standby_of=live.source.server)
    try:
        standby = {"target": live.source.url(port=server.port)}
        with Writer(live, 50):
            result = live.diff(**standby)
        assert not result.rows and result.verdicts["t"] in ("equal", "unsettled"), str(result)
        live.diff(**standby).expect(0)
        live.apply(**standby).expect_error("only be compared")
        live.apply(replica=False, **standby).expect_error("is a replica")
        live.apply("--two-way", replica=False, source=standby["target"],
                   target=live.source.url()).expect_error("the source is a replica", "its primary")
        server.sql("SELECT pg_wal_replay_pause()")
        live.diff(**standby).expect_error("pg_wal_replay_resume")
    finally:
        server.stop()


@pytest.mark.parametrize(("options", "naming"), [
    (["--replica"], "sqlite"),
    (["--wait", "5"], "--replica"),
    (["--max-lag", "5"], "--replica"),
    (["--replica", "--wait", "0"], "--wait"),
    (["--replica", "--source-snapshot", "now"], "snapshot"),
])
def test_wrong_options(pair, options, naming):
    pair.plant_one_of_each()
    pair.assert_refused("apply", *options, naming=[naming])


@on("postgresql")
def test_sequences_of_a_subscriber(live):
    live.replicate("t", "id serial PRIMARY KEY", [])
    live.source.execute("INSERT INTO t DEFAULT VALUES", "INSERT INTO t DEFAULT VALUES")
    live.diff("--sequences").expect(1)
    live.apply("--sequences").expect(0)
    assert live.target.query("SELECT nextval('t_id_seq')") == [(3,)]


@on("mariadb")
def test_hints_for_options_that_a_replica_rules_out(live):
    damage_target(live)
    live.apply("--schema", replica=False).expect_error("is a replica", "--replica")
    live.apply("--sequences").expect_error("--sequences", "no longer replicates")
